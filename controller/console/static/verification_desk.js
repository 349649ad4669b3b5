// The page on which a verifier checks one document. A key activates the control that names it in `aria-keyshortcuts`.

import { api, prefix, showNotice } from "./console.js";
import { Draft } from "./verification_draft.js";
import { openNext } from "./verification_queue.js";
import { drawPage, drawWord, wordAt } from "./verification_scan.js";

const DOUBTS = {
  unreadable: "Little or nothing could be read on this page. Type what a search should find, or drop the page.",
  "low-confidence": "This page was read with low confidence. Check all its words.",
};

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const path = `/v1/reviews/${byId("desk").dataset.review}`;
const review = await api("GET", path);
const mine = review.state === "claimed" && review.verifier === byId("desk").dataset.verifier;
const draft = new Draft(path, review.decision);

/** The page that is shown: its index, its words, its picture, and its part of the draft. */
let shown;
/** Keys are ignored while this is set, so that letters meant for the next word do not act as shortcuts. */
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

/** Shows a page, and focuses the word with the index `field`. Without `field`, the letter keys remain shortcuts. */
function show(index, field) {
  if (!review.pages[index]) return;
  return whileBusy(async () => {
    const { number } = review.pages[index];
    const picture = Object.assign(new Image(), { src: `${prefix}${path}/pages/${number}/picture` });
    const [proof] = await Promise.all([api("GET", `${path}/pages/${number}`), picture.decode()]);
    shown = { ...proof, index, picture, decided: draft.page(number) };
    byId("bench").hidden = false;
    byId("heading").textContent = `Page ${index + 1} of ${review.pages.length}`;
    Object.assign(byId("doubt"), { hidden: !proof.doubt, textContent: DOUBTS[proof.doubt] });
    Object.assign(byId("text"), { value: shown.decided.text, readOnly: !mine });
    byId("pages").children[index].scrollIntoView({ block: "nearest", inline: "nearest" });
    listWords();
    const start = field === undefined ? null : (fields().at(field) ?? (proof.doubt ? byId("text") : null));
    (start ?? byId("page")).focus({ preventScroll: !start });
  });
}

const fields = () => [...byId("words").querySelectorAll("input")];
const needsCheck = (page) => (page.doubt || page.doubtful_words) && !draft.page(page.number).drop;

function listWords(chosen) {
  const { words, decided } = shown;
  const wanted = (index) => allWords || words[index].doubtful || decided.corrections.has(index) || index === chosen;
  byId("words").replaceChildren(...[...words.keys()].filter(wanted).map(wordRow));
  byId("sure").hidden = Boolean(fields().length || shown.doubt);
  paint();
}

function wordRow(index) {
  const { decided, picture, words } = shown;
  const word = words[index];
  const row = copyOf("word-template");
  const [piece, field, confidence] = row.children;
  drawWord(piece, picture, word);
  confidence.textContent = `${Math.floor(word.confidence * 100)}%`;
  Object.assign(field, { id: `word-${index}`, value: decided.corrections.get(index) ?? word.text, readOnly: !mine });
  field.ariaLabel = `Read as ${word.text}`;
  field.classList.toggle("corrected", decided.corrections.has(index));
  field.onfocus = () => {
    field.select();
    paint(word.box);
  };
  field.oninput = () => {
    if (field.classList.toggle("corrected", field.value !== word.text)) decided.corrections.set(index, field.value);
    else decided.corrections.delete(index);
    draft.saveSoon();
  };
  return row;
}

/** Moves to the next or previous word to check, on any page. After the last one, it moves to the Approve button. */
function step(by) {
  const field = fields()[fields().indexOf(document.activeElement) + by];
  if (field) return field.focus();
  const further = (page, index) => (index - shown.index) * by > 0 && (allWords || needsCheck(page));
  const index = by > 0 ? review.pages.findIndex(further) : review.pages.findLastIndex(further);
  if (index >= 0) show(index, by < 0 ? -1 : 0);
  else if (by > 0) byId("approve").focus();
}

function paint(framed) {
  const { decided, picture, words } = shown;
  const kinds = words.map((word, index) => (decided.corrections.has(index) ? "corrected" : word.doubtful && "doubtful"));
  const marks = words.map((word, index) => [word.box, kinds[index]]).filter(([, kind]) => kind);
  drawPage(byId("scan"), picture, decided.turn, marks, framed);
  byId("bench").classList.toggle("dropped", decided.drop);
  const pressed = { all: allWords, drop: decided.drop, split: decided.split };
  for (const [id, on] of Object.entries(pressed)) byId(id).ariaPressed = on;
  for (const id of ["join_previous", "join_next"]) byId(id).ariaPressed = draft[id];
  byId("split").disabled = !mine || shown.index === 0;
  review.pages.forEach(({ number }, index) => {
    const { drop, split, turn } = draft.page(number);
    const item = byId("pages").children[index];
    item.classList.toggle("dropped", drop);
    item.classList.toggle("starts", split);
    item.ariaCurrent = index === shown.index ? "page" : null;
    item.querySelector("img").style.rotate = `${turn}deg`;
  });
}

function pageItem({ number, doubt, doubtful_words }, index) {
  const item = copyOf("page-template");
  const [thumbnail, label, badge] = item.firstElementChild.children;
  thumbnail.src = `${prefix}${path}/pages/${number}/thumbnail`;
  label.textContent = index + 1;
  Object.assign(badge, { textContent: doubtful_words || "?", hidden: !(doubt || doubtful_words) });
  badge.classList.add(doubt ? "failed" : "review");
  item.firstElementChild.onclick = () => show(index);
  return item;
}

function finish(action, body) {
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
  byId(id).disabled = !mine;
  byId(id).onclick = () => {
    change();
    paint();
    draft.saveSoon();
  };
}
byId("text").oninput = ({ target }) => {
  shown.decided.text = target.value;
  draft.saveSoon();
};
byId("all").onclick = () => {
  allWords = !allWords;
  listWords();
  fields()[0]?.focus();
};
byId("scan").onclick = (event) => {
  const index = wordAt(event, shown.words);
  if (index < 0) return;
  listWords(index);
  byId(`word-${index}`).focus();
};
byId("claim")?.addEventListener("click", async () => {
  await api("POST", `${path}/claim`);
  location.reload();
});
byId("approve").onclick = () => busy || finish("approve", draft);
byId("release").onclick = () => busy || finish("release");
byId("reject").onclick = () => byId("rejection").showModal();
byId("rejection").onsubmit = ({ submitter, target }) => {
  if (submitter.value === "reject") finish("reject", { reason: target.reason.value });
};

let previousKey;
addEventListener("keydown", (event) => {
  if (byId("rejection").open || event.isComposing || event.altKey) return;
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
    Escape: () => byId("page").focus({ preventScroll: true }),
    PageDown: () => show(shown.index + 1, typing ? 0 : undefined),
    PageUp: () => show(shown.index - 1, typing ? 0 : undefined),
  };
  const [forth, back] = [() => step(1), () => step(-1)];
  const betweenWords = { Enter: forth, ArrowDown: forth, "Shift+Enter": back, ArrowUp: back };
  return anywhere[key] ?? (target.matches("input, main") ? betweenWords[key] : null);
}

const doubtful = review.pages.reduce((sum, page) => sum + page.doubtful_words, 0);
const status = review.verifier ? `${review.state} by ${mine ? "you" : review.verifier}` : "waiting for a verifier";
byId("summary").textContent = `${plural(review.pages.length, "page")} · ${plural(doubtful, "doubtful word")} · ${status}`;
byId("verdicts").hidden = !mine;
byId("unclaimed")?.toggleAttribute("hidden", review.state !== "waiting");
byId("pages").append(...review.pages.map(pageItem));
byId("desk").hidden = !review.pages.length;
for (const { message } of review.findings) byId("findings").appendChild(document.createElement("li")).append(message);
for (const side of review.neighbours) {
  byId(side).hidden = byId(`join_${side}`).hidden = false;
  byId(side).firstElementChild.src = `${prefix}${path}/neighbours/${side}`;
}
if (review.reason) showNotice(`Rejected: ${review.reason}`);
await show(Math.max(0, review.pages.findIndex(needsCheck)), 0);
