"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const cards = [...document.querySelectorAll("[data-chart]")];

function draw(card) {
  const plot = card.querySelector(".plot");
  const view = data.charts[card.dataset.chart][card.querySelector("select")?.selectedIndex ?? 0];
  const { data: traces, layout } = structuredClone(view.figure);
  card.querySelector("figcaption p").textContent = view.sentence;
  plot.style.minHeight = `${layout.height}px`;
  plot.dataset.width = layout.width = plot.clientWidth;
  Plotly.react(plot, traces, layout, { displayModeBar: false });
}

function fit() {
  for (const card of cards) {
    const plot = card.querySelector(".plot");
    if (Number(plot.dataset.width) !== plot.clientWidth) draw(card);
  }
}

function slide(slider) {
  const name = slider.dataset.slider;
  const input = slider.querySelector("input");
  const stop = data.sliders[name][input.value];
  input.setAttribute("aria-valuetext", stop.label);
  slider.querySelector("output").textContent = stop.label;
  slider.querySelector("p").textContent = stop.sentence;
  slider.querySelectorAll(".tile").forEach((tile, place) => {
    tile.querySelector("b").textContent = stop.tiles[place].value;
    tile.querySelector("span").textContent = stop.tiles[place].range;
  });
  Object.assign(data.charts[name][0].figure.data.at(-1), { x: [stop.x], y: [stop.y] });
  draw(cards.find((card) => card.dataset.chart === name));
}

// Charts have a fixed width, so they are drawn again at the paper's before it is laid out.
function setPaper(printing) {
  document.body.classList.toggle("paper", printing);
  fit();
}

for (const card of cards) card.querySelector("select")?.addEventListener("change", () => draw(card));
for (const slider of document.querySelectorAll("[data-slider]")) {
  slider.querySelector("input").addEventListener("input", () => slide(slider));
}
addEventListener("resize", fit);
addEventListener("beforeprint", () => setPaper(true));
addEventListener("afterprint", () => setPaper(false));
fit();
