// Elements, cards and the chart. Text only ever enters the page as text nodes.

const SHAPES = {{ shapes | tojson }}, WILD_MARKS = {{ theme.WILD_MARKS | tojson }};
const CHART_LEFT = 42, CHART_RIGHT = 10;
const SEAT_COLORS = ["#5cc8ff", "#ffb454", "#c3a6ff", "#7ee0a3", "#ff8fa3", "#f2e863", "#6ee7dd", "#e0a97e", "#b5c7ff", "#d9dee3"];

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child !== null && child !== false));
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const icon = (name, classes = "") => svg("svg", { class: `icon ${classes}` }, svg("use", { href: `#${name}` }));
const centered = (name, x, y, size, classes) =>
  svg("use", { href: `#${name}`, x: x - size / 2, y: y - size / 2, width: size, height: size, class: classes });
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function mark(text, x, y, size) {
  if (text === "skip" || text === "reverse") return centered(text, x, y, size * 0.9, "mark");
  const underlined = text === "6" || text === "9" ? " underlined" : "";
  const fitted = text.length > 1 ? size * 0.7 : size;
  return svg("text", { x, y: y + fitted * 0.36, "font-size": fitted, class: `mark${underlined}` }, text);
}

function blank(classes, label, ...art) {
  return svg("svg", { viewBox: "0 0 60 88", class: `card ${classes}`, role: "img", "aria-label": label },
    svg("title", {}, label), svg("rect", { x: 1.5, y: 1.5, width: 57, height: 85, rx: 7, class: "blank" }), art.flat());
}

// The corner repeats the rank and the color's shape, since a fanned card shows no more than that.
function cardFace(cards, id) {
  const [color, ...rest] = cards[id].name.split("-");
  const rank = rest.join("-");
  if (color === "wild") {
    const colors = [cards[0].name.split("-")[0], "yellow", "green", "blue"];
    return blank("face wild", cards[id].words, mark(WILD_MARKS[cards[id].name], 16, 15, 19),
      colors.map((each, place) => centered(SHAPES[each], 18 + 24 * (place % 2), 44 + 24 * (place >> 1), 19, `tint ${each}`)));
  }
  const text = rank === "draw-two" ? "+2" : rank;
  return blank(`face ${color}`, cards[id].words, mark(text, 15, 15, 19),
    centered(SHAPES[color], 15, 37, 14, "mark"), mark(text, 40, 65, rank === "draw-two" ? 26 : 28));
}

function cardBack() {
  return blank("back", "hidden card", svg("rect", { x: 8, y: 8, width: 44, height: 72, rx: 4, class: "frame" }),
    ["circle", "triangle", "square", "diamond"].map((shape, place) => centered(shape, 30, 20 + 16 * place, 10, "pip")));
}

// `lines` holds, for each seat drawn, its points as [stop, chance]. A mistake is such a point and its words.
function drawChart(chart, lines, mistakes, stop, lastStop, fairShare) {
  const width = chart.clientWidth, height = chart.clientHeight;
  const x = (at) => CHART_LEFT + (at / lastStop) * (width - CHART_LEFT - CHART_RIGHT);
  const y = (share) => 8 + (1 - share) * (height - 16);
  const level = (share, classes) => svg("line", { x1: x(0), x2: x(lastStop), y1: y(share), y2: y(share), class: classes });
  chart.replaceChildren(
    ...[0, 0.5, 1].flatMap((share) => [level(share, "grid"), svg("text", { x: CHART_LEFT - 6, y: y(share) + 4 }, `${100 * share}%`)]),
    level(fairShare, "fair"),
    ...lines.map(({ seat, points }) =>
      svg("polyline", { points: points.map(([at, share]) => `${x(at)},${y(share)}`).join(" "), stroke: SEAT_COLORS[seat] })),
    svg("line", { x1: x(stop), x2: x(stop), y1: 0, y2: height, class: "cursor" }),
    ...lines.filter(({ latest }) => latest).map(({ seat, latest }) =>
      svg("g", { transform: `translate(${x(latest[0])} ${y(latest[1])})`, class: "dot" },
        svg("circle", { r: 8, fill: SEAT_COLORS[seat] }), svg("text", { y: 4 }, String(seat)))),
    ...mistakes.map(([at, share, words]) =>
      svg("path", { d: `M${x(at)} ${Math.max(y(share) - 3, 11)}l-6 -10h12z`, class: "mistake", "data-stop": at }, svg("title", {}, words))),
  );
}
