// The table, the score sheet and the cards in flight, for both the replay and the game in play.

const $ = (id) => document.getElementById(id);
const QUESTIONS = {{ questions | tojson }};
const FLIGHT_MILLISECONDS = 380, FLIGHT_GAP = 70;

const badge = (seat) => html("span", { class: "badge", style: `background:${SEAT_COLORS[seat]}` }, String(seat));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (line) => line.replace(/^you\b/, "You");
const labelOf = (game, seat) => game.names[seat].replace(new RegExp(` #${seat}$`), ""); // beside its badge
const breakable = (label) => label.split(/(?<=[:/_])/).flatMap((part) => [part, html("wbr", {})]).slice(0, -1);
const hasPartners = (game) => game.teams < game.names.length;
const whoWon = (game, winners) =>
  sentence(winners.length ? `${winners.map((seat) => game.names[seat]).join(" and ")} won` : "Cut off with no winner");
const tableTitle = ({ names }) => (names.length === 2 ? names.join(" v ") : `A table of ${names.length}`);

function seatPanel(game, frame, seat, faces, viewer) {
  const size = frame.sizes[seat];
  const tag = frame.winners?.includes(seat) ? "winner" : frame.roundWinner === seat ? "round won" : size === 1 ? "1 card" : null;
  const isPartner = viewer !== null && seat !== viewer && (seat - viewer) % game.teams === 0;
  const team = viewer === null ? hasPartners(game) && `team ${"AB"[seat % 2]}` : isPartner && "partner";
  const details = [size > 0 && tag !== "1 card" && counted(size, "card"), game.target && `${frame.scores[seat]}\u00a0pts`, team];
  const isActive = frame.seat === seat || (tag !== null && tag !== "1 card");
  return html("div", { class: `seat${isActive ? " active" : ""}`, "data-seat": seat },
    html("div", { class: "who" },
      html("span", { class: "name" }, badge(seat), html("b", { title: game.names[seat] }, breakable(labelOf(game, seat)))),
      tag !== null && html("span", { class: "tag" }, tag), html("span", { class: "count" }, details.filter(Boolean).join(" · "))),
    html("div", { class: "hand" }, faces.map((id) => cardFace(game.cards, id)),
      Array.from({ length: size - faces.length }, cardBack)));
}

// A row for each seat or team: its total, and then what it added in each round, the latest first.
function scoreSheet(game, rounds) {
  const latest = Array.from({ length: rounds }, (_, back) => rounds - 1 - back);
  const total = (round, seat) => game.sheet[round]?.[seat] ?? 0;
  const rows = game.names.slice(0, game.teams).map((_, seat) => html("tr", {},
    html("th", { scope: "row" }, hasPartners(game) ? game.names.flatMap((_, each) => (each % 2 === seat ? [badge(each)] : [])) : [badge(seat), labelOf(game, seat)]),
    html("td", {}, html("b", {}, String(total(rounds - 1, seat)))),
    latest.map((round) => total(round, seat) - total(round - 1, seat)).map((gain) => html("td", {}, gain ? `+${gain}` : "–"))));
  const goal = game.lowestWins ? `lowest wins at ${game.target}` : `first to ${game.target}`;
  return html("div", { class: "sheet" }, html("table", {},
    html("thead", {}, html("tr", {}, [goal, "total", ...latest.map((round) => `R${round + 1}`)].map((words) => html("th", { scope: "col" }, words)))),
    html("tbody", {}, rows)));
}

const entryWords = ({ lines }) => lines.map(sentence).join(" ");

// The viewer sits at the bottom, and the others clockwise around the piles. `faces` gives the
// cards that are face up in a seat's hand, and `entries` are the last steps, the latest last.
function showTable(game, frame, viewer, faces, entries) {
  const count = game.names.length;
  const [own, ...others] = game.names.map((_, step) => ((viewer ?? 0) + step) % count)
    .map((seat) => seatPanel(game, frame, seat, faces(seat), viewer));
  const side = count > 7 ? 3 : Math.floor((others.length - 1) / 2);
  const clockwise = frame.direction > 0;
  $("table").className = side > 1 ? "crowded" : side ? "" : "sideless";
  $("table").replaceChildren(
    html("div", { class: "left" }, others.slice(0, side)),
    html("div", { class: "far" }, others.slice(side, others.length - side)),
    html("div", { class: "right" }, others.slice(others.length - side)),
    html("div", { class: "center" },
      html("div", { class: "piles" },
        html("figure", { id: "pile" }, cardBack(), html("figcaption", {}, `${frame.pile} to draw`)),
        html("figure", { id: "top" }, cardFace(game.cards, frame.top), html("figcaption", {}, "on top"))),
      html("div", { class: "chips" },
        frame.color !== null && html("span", { class: `chip color ${frame.color}` }, icon(SHAPES[frame.color]), frame.color),
        count > 2 && html("span", { class: "chip" }, icon("turning", clockwise ? "" : "mirrored"), clockwise ? "clockwise" : "counterclockwise"),
        frame.pending > 0 && html("span", { class: "chip" }, `${frame.pending} to be drawn`)),
      html("div", { id: "latest" }, entries.filter(({ lines }) => lines.length).map((entry) =>
        html("p", {}, entry.mover !== null && badge(entry.mover), entryWords(entry))))),
    html("div", { class: "near" }, own));
}

// Each flight is [from, to, card or null]; a place is a seat, "pile" or "top".
function fly(game, flights) {
  if (!flights.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const late of document.querySelectorAll(".flying")) late.remove();
  const width = $("top").firstChild.getBoundingClientRect().width;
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
