/** The part of Plotly that the page uses. */
declare const Plotly: {
  react(target: HTMLElement, traces: object[], layout: object, config: object): Promise<unknown>;
  relayout(target: HTMLElement, changes: object): Promise<unknown>;
};

interface PlotElement extends HTMLElement {
  on(event: string, listener: (changes: Record<string, number>) => void): void;
}

type Integers = Uint8Array | Uint16Array | Int32Array;

/** What report/page_contents.py says of the page's arrays. */
interface About {
  count: number;
  metric: "hamming" | "inner product" | "cosine";
  kinds: string[];
  labels: string[];
  /** How far from a node the edges are known to have shaped its code. */
  steps: number;
  isForLinks: boolean;
  most: Record<"results" | "links" | "words" | "values" | "bridges" | "walked", number>;
}

/** One chart of report/measures.py. */
interface Chart {
  title: string;
  advice: string;
  xTitle: string;
  yTitle: string;
  yRange?: number[];
  series: { name: string; x: (number | string)[]; y: number[] }[];
}

/** What the address says. With no `node`, a `search` that names one node exactly shows that. */
interface View {
  node: string | null;
  search: string;
  kinds: string[];
  labels: string[];
}

interface Hit {
  row: number;
  distance: number;
}
