// The charts under the map. All their text is the package's own.

import { byId, element } from "page/dom.js";

const COLOURS = ["#3b82d6", "#9aa0a8"];

/** @param {Chart} chart */
function draw({ title, advice, xTitle, yTitle, yRange, series }) {
  const plot = element("div", { className: "chart", role: "img", ariaLabel: title });
  const caption = element("figcaption", {}, element("h3", {}, title), element("p", {}, advice));
  byId("charts").append(element("figure", {}, caption, plot));
  const traces = series.map((bars, place) => ({
    ...bars,
    type: "bar",
    marker: { color: COLOURS[place], opacity: series.length > 1 ? 0.7 : 1 },
  }));
  const isNamed = typeof series[0].x[0] === "string";
  const layout = {
    margin: { l: 48, r: 4, t: 8, b: 44 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "system-ui, sans-serif" },
    xaxis: { title: { text: xTitle }, type: isNamed ? "category" : "linear" },
    yaxis: { title: { text: yTitle }, range: yRange, gridcolor: "rgba(128,128,128,0.25)", zeroline: false },
    barmode: "overlay",
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
  };
  return () => Plotly.react(plot, traces, layout, { responsive: true, staticPlot: true });
}

/** @param {Chart[]} charts */
export function drawCharts(charts) {
  // Each chart's width is known only when all have their places.
  for (const plot of charts.map(draw)) plot();
}
