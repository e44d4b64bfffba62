// The table, the score sheet, the coach's belief and the cards in flight, for both the replay and
// the game in play.

const QUESTIONS = {{ questions | tojson }};
const FLIGHT_MILLISECONDS = 380, FLIGHT_GAP = 70, LONG_HAND = 20, ROUNDS_SHOWN = 2;

const hasPartners = (game) => game.teams < game.names.length;
const arePartners = (game, seat, other) => other !== null && seat !== other && (seat - other) % game.teams === 0;
const seatColor = (game, seat) => SEAT_COLORS[seat % game.teams];
const badge = (game, seat) => html("span", { class: "badge", style: `background:${seatColor(game, seat)}` }, String(seat));
const teamTag = (game, seat, words) => html("span", { class: "tag team", style: `--seat:${seatColor(game, seat)}` }, words);
const labelOf = (game, seat) => game.names[seat].replace(new RegExp(` #${seat}$`), ""); // beside its badge
const sentence = (line) => line.replace(/^you\b/, "You");
const doing = (name, verb) => `${name} ${verb}${name === "you" ? "" : "s"}`;
const tableTitle = ({ names }) => (names.length === 2 ? names.map(sentence).join(" v ") : `A table of ${names.length}`);

// What the viewer, who is a seat or null, calls a seat or its team.
function sideName(game, seat, viewer) {
  if (!hasPartners(game)) return sentence(game.names[seat]);
  return viewer === null ? `Team ${"AB"[seat % 2]}` : (seat - viewer) % 2 ? "The other team" : "Your team";
}
const whoWon = (game, [winner], viewer) => (winner === undefined ? "Cut off with no winner" : `${sideName(game, winner, viewer)} won`);

// Each player's name and way of playing, for the built-in ones.
const playerNotes = (game) => [...new Set(game.styles.flatMap((style, seat) => (style ? [`${labelOf(game, seat)}: ${style}`] : [])))];

function showHeader(game, more = "") {
  const styles = game.styles.filter(Boolean);
  draw($("title"), tableTitle(game), game.names.length === 2 && styles.length === 1 && html("small", {}, ` (${styles[0]})`));
  $("rules").textContent = $("rules").title = game.rules + more;
}

function openList(title, lines) {
  $("list-title").textContent = title;
  draw($("list").querySelector("ul"), lines.map((line) => html("li", {}, line)));
  $("list").showModal();
  cueScrolling();
}
const openRules = (game) => openList(game.rules, [...game.rulebook, ...playerNotes(game).map((note) => `${note}.`)]);
const listButton = (words, title, lines) => html("button", { class: "link", "data-list": JSON.stringify([title, lines]) }, words);
document.addEventListener("click", ({ target }) => target.dataset.list && openList(...JSON.parse(target.dataset.list)));

// An entry's lines are [words, seat]. Those with a seat are details behind a summary, shown on request.
const entryWords = ({ lines }) => lines.filter(([, seat]) => seat === null).map(([words]) => sentence(words)).join(" ");
function entryParts(game, entry) {
  const details = new Map();
  for (const [words, seat] of entry.lines) if (seat !== null) details.set(seat, [...details.get(seat) ?? [], sentence(words)]);
  return [entry.mover !== null && game.names.length > 2 && badge(game, entry.mover), entryWords(entry),
    details.size > 0 && [" ", listButton("Details", entryWords(entry), [...details.values()].map((lines) => lines.join(" ")))]];
}

const handSize = (size) => html("span", { class: "count size" }, String(size), html("span", {}, size === 1 ? " card" : " cards"));

function seatPanel(game, frame, seat, faces, viewer) {
  const size = frame.sizes[seat];
  const result = frame.winners?.includes(seat) ? "winner" : frame.roundWinner === seat ? "round won" : null;
  const team = viewer === null ? hasPartners(game) && `team ${"AB"[seat % 2]}` : arePartners(game, seat, viewer) && "partner";
  const tag = (!(team && size) && result) || (size === 1 && "1 card");
  const isTeamed = team || (hasPartners(game) && seat === viewer);
  return html("div", { class: classes({ seat: true, active: frame.seat === seat || result, teamed: isTeamed }), "data-seat": seat, style: `--seat:${seatColor(game, seat)}` },
    html("div", { class: "who" },
      html("span", { class: "name" }, badge(game, seat), html("b", { title: game.names[seat] }, labelOf(game, seat))),
      team && teamTag(game, seat, team), tag && html("span", { class: "tag" }, tag),
      size > 1 && handSize(size), game.target !== null && !hasPartners(game) && html("span", { class: "count points" }, `${frame.scores[seat]} pts`)),
    html("div", { class: classes({ hand: true, closed: !faces.length, long: size > LONG_HAND }), style: `--cards:${size}` },
      faces.map((id) => cardFace(game.cards, id)), Array.from({ length: size - faces.length }, cardBack)));
}

// Returns the parts of the table, and the viewer's panel, which belongs in the dock below.
// The others sit clockwise around the piles. `faces` gives the cards that are face up in a seat's
// hand, and `entries` are the last steps, the latest last.
function tableParts(game, frame, viewer, faces, entries) {
  const count = game.names.length;
  const [own, ...others] = game.names.map((_, step) => ((viewer ?? 0) + step) % count).map((seat) => seatPanel(game, frame, seat, faces(seat), viewer));
  const side = count > 7 ? 3 : Math.floor((others.length - 1) / 2);
  const clockwise = frame.direction > 0;
  $("table").classList.toggle("crowded", count > 4);
  $("table").classList.toggle("sideless", side === 0);
  const table = html("div", {},
    html("div", { class: "others scrolls" },
      html("div", { class: "left" }, others.slice(0, side)),
      html("div", { class: "far" }, others.slice(side, others.length - side)),
      html("div", { class: "right" }, others.slice(others.length - side))),
    html("div", { class: "center" }, html("div", {},
      html("div", { class: "piles" },
        html("figure", { id: "pile" }, cardBack(), html("figcaption", {}, `${frame.pile} left`)),
        html("figure", { id: "top" }, cardFace(game.cards, frame.top), html("figcaption", {}, "on top"))),
      html("div", { class: "chips" },
        frame.color !== null && html("span", { class: `chip color ${frame.color}` }, icon(SHAPES[frame.color]), frame.color),
        count > 2 && html("span", { class: "chip" }, icon("turning", clockwise ? "" : "mirrored"), clockwise ? "clockwise" : "counterclockwise"),
        frame.pending > 0 && html("span", { class: "chip", title: `${frame.pending} cards are to be drawn` }, `+${frame.pending}`)),
      html("div", { id: "latest", class: "scrolls" }, entries.filter(({ lines }) => lines.length).map((entry) => html("p", {}, entryParts(game, entry)))))));
  return { table, own };
}

function figures(kind, caption, headings, rows) {
  return html("table", { class: kind }, caption && html("caption", {}, caption),
    html("thead", {}, html("tr", {}, headings.filter((each) => each !== false).map((each) => html("th", { scope: "col" }, each)))),
    html("tbody", {}, rows));
}
const rowHeading = (...parts) => html("th", { scope: "row" }, parts);

// A row for each seat or team: its total, and what it added in the latest rounds.
function scoreSheet(game, rounds, viewer) {
  const all = Array.from({ length: rounds }, (_, round) => round), latest = all.slice(-ROUNDS_SHOWN);
  const sides = game.names.slice(0, game.teams).map((_, seat) => seat);
  const total = (round, seat) => game.sheet[round]?.[seat] ?? 0, gain = (round, seat) => total(round, seat) - total(round - 1, seat);
  const rows = sides.map((seat) => html("tr", { class: classes({ own: viewer !== null && viewer % game.teams === seat }) },
    rowHeading(hasPartners(game) ? teamTag(game, seat, sideName(game, seat, viewer)) : [badge(game, seat), labelOf(game, seat)]),
    latest.map((round) => html("td", {}, gain(round, seat) ? `+${gain(round, seat)}` : "–")),
    html("td", {}, html("b", {}, String(total(rounds - 1, seat))))));
  const goal = game.lowestWins ? `lowest wins at ${game.target}` : `first to ${game.target}`;
  const story = (round) => sides.filter((seat) => gain(round, seat)).map((seat) => `${sideName(game, seat, viewer)} +${gain(round, seat)}`);
  return [figures("sheet", null, [goal, ...latest.map((round) => `round ${round + 1}`), "total"], rows),
    rounds > ROUNDS_SHOWN && listButton(`All ${rounds} rounds`, "Score sheet", all.map((round) => `Round ${round + 1}: ${story(round).join(", ") || "no points"}`))];
}

// What the coach believes about the next hand, by color. `hand` is the true one, if it may be shown.
function beliefTable(game, { seat, groups, chances, cards }, hand = null) {
  const held = (group) => hand.filter((id) => game.cards[id].name.split("-")[0] === group).length;
  const swatch = (group) => html("span", { class: `swatch ${group}`, title: group, role: "img", "aria-label": group }, group === "wild" ? "wild" : icon(SHAPES[group]));
  return figures("belief", `What the coach believes ${doing(game.names[seat], "hold")}`, ["", ...groups.map(swatch)], [
    html("tr", {}, rowHeading("holds any"), chances.map((share) => html("td", { class: "likely", style: `--share:${percent(share)}` }, percent(share, 0)))),
    html("tr", {}, rowHeading("how many"), cards.map((count) => html("td", {}, count.toFixed(1)))),
    hand && html("tr", { class: "truth" }, rowHeading("in truth"), groups.map((group) => html("td", {}, html("b", {}, String(held(group))))))]);
}

// Each flight is [from, to, card or null]; a place is a seat, "pile" or "top".
function fly(game, flights) {
  const width = $("top").firstChild.getBoundingClientRect().width;
  if (!flights.length || !width || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const late of document.querySelectorAll(".flying")) late.remove();
  const spot = (place) => {
    const box = (typeof place === "string" ? $(place).firstChild : document.querySelector(`[data-seat="${place}"]`)).getBoundingClientRect();
    return `translate(${box.left + (box.width - width) / 2}px, ${box.top + (box.height - (width * 88) / 60) / 2}px)`;
  };
  flights.forEach(([from, to, id], place) => {
    const card = html("div", { class: "flying", "aria-hidden": true, style: `--card:${width}px` }, id === null ? cardBack() : cardFace(game.cards, id));
    const path = [{ transform: spot(from) }, { transform: spot(to), opacity: to === "top" ? 1 : 0.3 }];
    document.body.append(card);
    card.animate(path, { duration: FLIGHT_MILLISECONDS, delay: place * FLIGHT_GAP, easing: "ease-out", fill: "both" }).onfinish = () => card.remove();
  });
  // The new top card shows once it has landed.
  if (flights[0][1] === "top") $("top").firstChild.animate({ opacity: [0.15, 0.15] }, FLIGHT_MILLISECONDS);
}
