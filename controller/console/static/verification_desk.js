// One document before a verifier. A key presses the control that names it in `aria-keyshortcuts`.

import { api, prefix, say } from "./console.js";
import { Draft } from "./verification_draft.js";
import { openNext } from "./verification_queue.js";
import { drawPage, drawPiece, wordAt } from "./verification_scan.js";

const DOUBTS = {
  unreadable: "Little or nothing could be read on this page. Type what a search should find, or drop the page.",
  "low-confidence": "This page was read with low confidence. Check all its words.",
};

const part = (id) => document.getElementById(id);
const copyOf = (id) => part(id).content.firstElementChild.cloneNode(true);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const path = `/v1/reviews/${part("desk").dataset.review}`;
const review = await api("GET", path);
const mine = review.state === "claimed" && review.verifier === part("desk").dataset.verifier;
const draft = new Draft(path, review.decision);

/** The page in view: its place among the pages, its words, its picture, and its part of the draft. */
let shown;
/** Keys are ignored meanwhile: letters that were meant for the next word must not act as commands. */
let busy = false;
let allWords = false;

async function whileBusy(work) {
  busy = true;
  try {
    await work();
  } finally {
    busy = false;
  }
}

/** `field` is the index of the word to go to. With none, the letter keys stay commands. */
function show(place, field) {
  if (!review.pages[place]) return;
  return whileBusy(async () => {
    const { number } = review.pages[place];
    const picture = Object.assign(new Image(), { src: `${prefix}${path}/pages/${number}/picture` });
    const [proof] = await Promise.all([api("GET", `${path}/pages/${number}`), picture.decode()]);
    shown = { ...proof, place, picture, decided: draft.page(number) };
    part("bench").hidden = false;
    part("heading").textContent = `Page ${place + 1} of ${review.pages.length}`;
    Object.assign(part("doubt"), { hidden: !proof.doubt, textContent: DOUBTS[proof.doubt] });
    Object.assign(part("text"), { value: shown.decided.text, readOnly: !mine });
    part("pages").children[place].scrollIntoView({ block: "nearest", inline: "nearest" });
    listWords();
    const start = field === undefined ? null : (fields().at(field) ?? (proof.doubt ? part("text") : null));
    (start ?? part("page")).focus({ preventScroll: !start });
  });
}

const fields = () => [...part("words").querySelectorAll("input")];
const needsLook = (page) => (page.doubt || page.doubtful_words) && !draft.page(page.number).drop;

function listWords(chosen) {
  const { words, decided } = shown;
  const wanted = (place) => allWords || words[place].doubtful || decided.corrections.has(place) || place === chosen;
  part("words").replaceChildren(...[...words.keys()].filter(wanted).map(wordRow));
  part("sure").hidden = Boolean(fields().length || shown.doubt);
  paint();
}

function wordRow(place) {
  const { decided, picture, words } = shown;
  const word = words[place];
  const row = copyOf("word-template");
  const [piece, field, confidence] = row.children;
  drawPiece(piece, picture, word);
  confidence.textContent = `${Math.floor(word.confidence * 100)}%`;
  Object.assign(field, { id: `word-${place}`, value: decided.corrections.get(place) ?? word.text, readOnly: !mine });
  field.ariaLabel = `Read as ${word.text}`;
  field.classList.toggle("corrected", decided.corrections.has(place));
  field.onfocus = () => {
    field.select();
    paint(word.box);
  };
  field.oninput = () => {
    if (field.classList.toggle("corrected", field.value !== word.text)) decided.corrections.set(place, field.value);
    else decided.corrections.delete(place);
    draft.saveSoon();
  };
  return row;
}

/** To the next word that needs a look, on whatever page. After the last, only approving is left. */
function step(by) {
  const field = fields()[fields().indexOf(document.activeElement) + by];
  if (field) return field.focus();
  const further = (page, place) => (place - shown.place) * by > 0 && (allWords || needsLook(page));
  const place = by > 0 ? review.pages.findIndex(further) : review.pages.findLastIndex(further);
  if (place >= 0) show(place, by < 0 ? -1 : 0);
  else if (by > 0) part("approve").focus();
}

function paint(framed) {
  const { decided, picture, words } = shown;
  const kinds = words.map((word, place) => (decided.corrections.has(place) ? "corrected" : word.doubtful && "doubtful"));
  const marks = words.map((word, place) => [word.box, kinds[place]]).filter(([, kind]) => kind);
  drawPage(part("scan"), picture, decided.turn, marks, framed);
  part("bench").classList.toggle("dropped", decided.drop);
  const pressed = { all: allWords, drop: decided.drop, split: decided.split };
  for (const [id, on] of Object.entries(pressed)) part(id).ariaPressed = on;
  for (const id of ["join_previous", "join_next"]) part(id).ariaPressed = draft[id];
  part("split").disabled = !mine || shown.place === 0;
  review.pages.forEach(({ number }, place) => {
    const { drop, split, turn } = draft.page(number);
    const item = part("pages").children[place];
    item.classList.toggle("dropped", drop);
    item.classList.toggle("starts", split);
    item.ariaCurrent = place === shown.place ? "page" : null;
    item.querySelector("img").style.rotate = `${turn}deg`;
  });
}

function pageItem({ number, doubt, doubtful_words }, place) {
  const item = copyOf("page-template");
  const [thumbnail, label, badge] = item.firstElementChild.children;
  thumbnail.src = `${prefix}${path}/pages/${number}/thumbnail`;
  label.textContent = place + 1;
  Object.assign(badge, { textContent: doubtful_words || "?", hidden: !(doubt || doubtful_words) });
  badge.classList.add(doubt ? "failed" : "review");
  item.firstElementChild.onclick = () => show(place);
  return item;
}

function conclude(action, body) {
  return whileBusy(async () => {
    if (action === "release") await draft.send("PUT", "draft", draft);
    await draft.send("POST", action, body);
    if (action === "release" || !(await openNext(review.project))) {
      location.assign(`${prefix}/console/verification?project=${encodeURIComponent(review.project)}`);
    }
    await new Promise(() => {}); // Stay busy until the next page replaces this one.
  });
}

const changes = {
  turn: () => (shown.decided.turn = (shown.decided.turn + 90) % 360),
  drop: () => (shown.decided.drop = !shown.decided.drop),
  split: () => (shown.decided.split = !shown.decided.split),
  join_previous: () => (draft.join_previous = !draft.join_previous),
  join_next: () => (draft.join_next = !draft.join_next),
};
for (const [id, change] of Object.entries(changes)) {
  part(id).disabled = !mine;
  part(id).onclick = () => {
    change();
    paint();
    draft.saveSoon();
  };
}
part("text").oninput = ({ target }) => {
  shown.decided.text = target.value;
  draft.saveSoon();
};
part("all").onclick = () => {
  allWords = !allWords;
  listWords();
  fields()[0]?.focus();
};
part("scan").onclick = (event) => {
  const place = wordAt(event, shown.words);
  if (place < 0) return;
  listWords(place);
  part(`word-${place}`).focus();
};
part("claim")?.addEventListener("click", async () => {
  await api("POST", `${path}/claim`);
  location.reload();
});
part("approve").onclick = () => busy || conclude("approve", draft);
part("release").onclick = () => busy || conclude("release");
part("reject").onclick = () => part("rejection").showModal();
part("rejection").onsubmit = ({ submitter, target }) => {
  if (submitter.value === "reject") conclude("reject", { reason: target.reason.value });
};

let previousKey;
addEventListener("keydown", (event) => {
  if (part("rejection").open || event.isComposing || event.altKey) return;
  const key = (event.ctrlKey || event.metaKey ? "Control+" : event.shiftKey ? "Shift+" : "") + event.key;
  const leavesPage = previousKey === "g";
  previousKey = event.target.matches("input, textarea") ? "" : key;
  // A key that is held down runs through the words, and must not go on to approve this document and the next.
  const overshoots = event.repeat && (key === "Control+Enter" || (key === "Enter" && event.target.matches("button")));
  if (overshoots || (busy && !key.startsWith("Control+"))) return event.preventDefault();
  const action = busy || (leavesPage && key.length === 1) ? null : actionFor(key, event.target);
  if (mine) draft.saveSoon();
  if (!action) return;
  event.preventDefault();
  action();
});

function actionFor(key, target) {
  const typing = target.matches("input, textarea");
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (control?.checkVisibility() && !(typing && key.length === 1)) {
    return () => (control.matches("button") ? control.click() : control.focus());
  }
  if (!shown) return null;
  const anywhere = {
    Escape: () => part("page").focus({ preventScroll: true }),
    PageDown: () => show(shown.place + 1, typing ? 0 : undefined),
    PageUp: () => show(shown.place - 1, typing ? 0 : undefined),
  };
  const [forth, back] = [() => step(1), () => step(-1)];
  const among = { Enter: forth, ArrowDown: forth, "Shift+Enter": back, ArrowUp: back };
  return anywhere[key] ?? (target.matches("input, main") ? among[key] : null);
}

const doubtful = review.pages.reduce((sum, page) => sum + page.doubtful_words, 0);
const standing = review.verifier ? `${review.state} by ${mine ? "you" : review.verifier}` : "waiting for a verifier";
part("standing").textContent = `${plural(review.pages.length, "page")} · ${plural(doubtful, "doubtful word")} · ${standing}`;
part("verdicts").hidden = !mine;
part("unclaimed")?.toggleAttribute("hidden", review.state !== "waiting");
part("pages").append(...review.pages.map(pageItem));
part("desk").hidden = !review.pages.length;
for (const { message } of review.findings) part("findings").appendChild(document.createElement("li")).append(message);
for (const side of review.neighbours) {
  part(side).hidden = part(`join_${side}`).hidden = false;
  part(side).firstElementChild.src = `${prefix}${path}/neighbours/${side}`;
}
if (review.reason) say(`Rejected: ${review.reason}`);
await show(Math.max(0, review.pages.findIndex(needsLook)), 0);
