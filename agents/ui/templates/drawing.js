// Elements and cards. Text only ever enters the page as text nodes.

const SHAPES = {{ shapes | tojson }}, WILD_MARKS = {{ theme.WILD_MARKS | tojson }};
const SEAT_COLORS = ["#5cc8ff", "#ffb454", "#c3a6ff", "#7ee0a3", "#ff8fa3", "#f2e863", "#6ee7dd", "#e0a97e", "#b5c7ff", "#d9dee3"];

const $ = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const titled = (words) => words[0].toUpperCase() + words.slice(1);
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const icon = (name, kind = "") => svg("svg", { class: `icon ${kind}` }, svg("use", { href: `#${name}` }));
const centered = (name, x, y, size, kind) =>
  svg("use", { href: `#${name}`, x: x - size / 2, y: y - size / 2, width: size, height: size, class: kind });

// Makes `parent` hold these children, but keeps each element that is only changed. Replacing one
// would lose its focus, its scrolling, or a click under way. A button for another command is replaced.
function draw(parent, ...children) {
  const fresh = [...html("div", {}, children).childNodes], old = [...parent.childNodes];
  const role = (node) => node instanceof HTMLElement && [node.tagName, node.id, node.dataset.command, node.dataset.detail].join();
  fresh.forEach((node, place) => {
    const kept = old[place];
    if (!kept) return parent.append(node);
    if (kept.isEqualNode(node)) return;
    if (!role(kept) || role(kept) !== role(node)) return kept.replaceWith(node);
    for (const name of kept.getAttributeNames()) if (!node.hasAttribute(name)) kept.removeAttribute(name);
    for (const { name, value } of node.attributes) kept.setAttribute(name, value);
    draw(kept, [...node.childNodes]);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

// Marks each scrolling part that has more below, since a phone shows no scroll bar.
function cueScrolling() {
  const parts = [...document.querySelectorAll(".scrolls")];
  const hasMore = parts.map((part) => part.scrollHeight - part.scrollTop - part.clientHeight > 3);
  parts.forEach((part, place) => part.classList.toggle("more", hasMore[place]));
}
addEventListener("scroll", cueScrolling, true);
addEventListener("resize", cueScrolling);

function mark(text, x, y, size) {
  if (text === "skip" || text === "reverse") return centered(text, x, y, size * 0.9, "mark");
  const underlined = text === "6" || text === "9" ? " underlined" : "";
  const fitted = text.length > 1 ? size * 0.7 : size;
  return svg("text", { x, y: y + fitted * 0.36, "font-size": fitted, class: `mark${underlined}` }, text);
}

function blank(kind, label, ...art) {
  return svg("svg", { viewBox: "0 0 60 88", class: `card ${kind}`, role: "img", "aria-label": label },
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
