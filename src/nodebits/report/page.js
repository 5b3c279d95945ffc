// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const [map, heading, table] = ["map", "chosen", "neighbours"].map((id) => document.getElementById(id));
const onMap = (node) => node < data.points.length;
const title = (node) => (data.names[node] ? `${data.names[node]} (${data.ids[node]})` : data.ids[node]);

const rings = { type: "scatter", mode: "markers", x: [], y: [], hoverinfo: "skip", showlegend: false };
const ringsTrace = data.figures.map.data.push(rings) - 1;
for (const [id, figure] of Object.entries(data.figures)) {
  Plotly.newPlot(id, figure.data, figure.layout, { responsive: true, displayModeBar: false });
}

function show(node) {
  heading.textContent = `Nearest to ${title(node)}`;
  table.hidden = false;
  table.tBodies[0].replaceChildren();
  data.neighbours[node].forEach((other, rank) => {
    const row = table.tBodies[0].insertRow();
    const name = row.insertCell().appendChild(document.createElement(onMap(other) ? "button" : "span"));
    name.textContent = title(other);
    if (onMap(other)) name.addEventListener("click", () => show(other));
    row.insertCell().textContent = data.labels[other] ?? "";
    row.insertCell().textContent = data.distances[node][rank];
  });
  const points = [node, ...data.neighbours[node]].filter(onMap).map((other) => data.points[other]);
  const marker = { symbol: "circle-open", color: "black", size: points.map((_, rank) => (rank ? 11 : 20)) };
  Plotly.restyle(map, { x: [points.map((p) => p[0])], y: [points.map((p) => p[1])], marker }, ringsTrace);
}

map.on("plotly_click", (event) => show(event.points[0].customdata));

document.getElementById("search").addEventListener("input", (event) => {
  const typed = event.target.value.trim();
  if (!typed) return;
  const lower = typed.toLowerCase();
  const tests = [(t) => t === typed, (t) => t.toLowerCase() === lower, (t) => t.toLowerCase().includes(lower)];
  for (const test of tests) {
    const node = data.points.findIndex((_, n) => test(data.ids[n]) || test(data.names[n] ?? ""));
    if (node >= 0) return show(node);
  }
  heading.textContent = `No node on the map matches ${typed}.`;
  table.hidden = true;
});
