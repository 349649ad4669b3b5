// What every page can do, told by attributes:
//   data-live                  this element, which has an id, follows the controller
//   data-send="METHOD /path"   this form calls the API, its fields as JSON; {field} in the path is filled in
//   data-confirm, data-done    what to ask before, and to say after
//   data-then="reload"         load the page anew afterwards
// A page's own script can set a form's `encode(fields)`, and hear its event "sent", whose detail is the answer.

/** What stands before every path of the controller. It is empty unless a proxy serves the console below a path. */
export const prefix = new URL(import.meta.url).pathname.replace(/\/console\/static\/console\.js$/, "");
// The session's cookie is only sent below the prefix, so a browser that has bypassed the proxy must go there too.
if (!location.pathname.startsWith(prefix)) location.replace(prefix + location.pathname + location.search);

const notice = document.getElementById("notice");
const AWAY = "The controller does not answer.";
let fading, latestRefresh;

export function say(text, tone = "failed") {
  Object.assign(notice, { textContent: text, className: tone });
  clearTimeout(fading);
  fading = setTimeout(() => (notice.textContent = ""), tone === "failed" ? 15000 : 4000);
}

/** Call the API. A form or file is sent as it is, anything else as JSON. A refusal is shown, and thrown. */
export async function api(method, path, body) {
  const headers = { Accept: "application/json", "Oakgall-Console": "1" };
  if (body !== undefined && !(body instanceof FormData || body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(prefix + path, { method, headers, body }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  say((response?.status === 401 ? answer?.message : (answer?.detail ?? answer?.error?.message)) ?? AWAY);
  throw new Error(notice.textContent);
}

export async function refresh() {
  const mine = (latestRefresh = {});
  const response = await fetch(location.href).catch(() => null);
  if (response?.status === 401) return location.reload();
  if (!response?.ok) return say(response ? "This page can no longer be brought up to date." : AWAY);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (mine !== latestRefresh) return;
  if (notice.textContent === AWAY) notice.textContent = "";
  localTimes(fresh);
  for (const part of document.querySelectorAll("[data-live]")) morph(part, fresh.getElementById(part.id) ?? part);
}

/** Change only what differs, so that focus and half-typed fields stay. What may shift among its siblings needs an id. */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes) return old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const children = [...fresh.childNodes];
  const ids = new Set(children.map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  children.forEach((child, place) => {
    const same = child.id && old.children.namedItem(child.id);
    while (same && old.childNodes[place] !== same) old.childNodes[place].remove();
    const present = old.childNodes[place];
    if (present && (present.id ?? "") === (child.id ?? "")) morph(present, child);
    else old.insertBefore(child, present ?? null);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function localTimes(page) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
  for (const time of page.querySelectorAll("time[datetime]")) time.textContent = format.format(new Date(time.dateTime));
}

addEventListener("submit", async (event) => {
  const form = event.target;
  const { send, confirm: question, done, then } = form.dataset;
  if (!send) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  const fields = new FormData(form, event.submitter);
  const [method, pattern] = send.split(" ");
  const path = pattern.replace(/{(\w+)}/g, (_, name) => {
    const value = fields.get(name).trim();
    fields.delete(name);
    return encodeURIComponent(value);
  });
  const given = [...fields].filter(([, value]) => value !== "");
  const typed = given.map(([name, value]) => [name, form.elements[name].type === "number" ? Number(value) : value]);
  const plain = form.enctype === "multipart/form-data" ? fields : given.length ? Object.fromEntries(typed) : undefined;
  form.ariaBusy = "true";
  try {
    const detail = await api(method, path, form.encode ? form.encode(fields) : plain);
    if (then === "reload") return location.reload();
    if (!form.dispatchEvent(new CustomEvent("sent", { detail, cancelable: true }))) return;
    say(done ?? "", "succeeded");
    await refresh();
  } finally {
    form.ariaBusy = null;
  }
});

let previousKey;
addEventListener("keydown", (event) => {
  if (event.target.closest("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("[type=search]");
  if (previousKey === "g") document.querySelector(`nav [data-key="${CSS.escape(event.key)}"]`)?.click();
  else if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
  previousKey = event.key;
});

/** A page that is costly to make is asked for less often. */
async function follow() {
  const began = performance.now();
  if (!document.hidden && document.querySelector("[data-live]")) await refresh().catch(() => say(AWAY));
  setTimeout(follow, 1000 + 10 * Math.min(performance.now() - began, 1000));
}

localTimes(document);
setTimeout(follow, 1000);
