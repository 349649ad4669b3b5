// The behaviour that all pages share. A template switches it on with these attributes:
//   data-live                  The element is refreshed from the controller about once a second. It needs an id.
//   data-send="METHOD /path"   The form calls the API with its fields as JSON. A {field} in the path is filled in.
//   data-confirm, data-done    The question to ask before the form is sent, and the notice to show afterwards.
//   data-then="reload"         The page is reloaded after the form has been sent.
// A page's own script can give a form an `encode(fields)` function that builds the request body. It can also listen
// for the form's "sent" event, whose detail is the response.

/** The prefix of every path on the controller. It is empty unless a proxy serves the console under a path. */
export const prefix = new URL(import.meta.url).pathname.replace(/\/console\/static\/console\.js$/, "");
// The session's cookie is only sent below the prefix, so a browser that has bypassed the proxy must go there too.
if (!location.pathname.startsWith(prefix)) location.replace(prefix + location.pathname + location.search);

const notice = document.getElementById("notice");
const NO_RESPONSE = "The controller is not responding.";
let noticeTimer, latestRefresh;

export function showNotice(text, tone = "failed") {
  Object.assign(notice, { textContent: text, className: tone });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.textContent = ""), tone === "failed" ? 15000 : 4000);
}

/** Calls the API. A form or file is sent as it is, and anything else as JSON. An error is shown and thrown. */
export async function api(method, path, body) {
  const headers = { Accept: "application/json", "Oakgall-Console": "1" };
  if (body !== undefined && !(body instanceof FormData || body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(prefix + path, { method, headers, body }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  showNotice((response?.status === 401 ? answer?.message : (answer?.detail ?? answer?.error?.message)) ?? NO_RESPONSE);
  throw new Error(notice.textContent);
}

export async function refresh() {
  const thisRefresh = (latestRefresh = {});
  const response = await fetch(location.href).catch(() => null);
  if (response?.status === 401) return location.reload();
  if (!response?.ok) return showNotice(response ? "This page cannot be refreshed." : NO_RESPONSE);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (thisRefresh !== latestRefresh) return;
  if (notice.textContent === NO_RESPONSE) notice.textContent = "";
  showLocalTimes(fresh);
  for (const part of document.querySelectorAll("[data-live]")) morph(part, fresh.getElementById(part.id) ?? part);
}

/** Updates only what differs, which preserves focus and typed text. An element that can move needs an id. */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes) return old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const children = [...fresh.childNodes];
  const ids = new Set(children.map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  children.forEach((child, index) => {
    const same = child.id && old.children.namedItem(child.id);
    while (same && old.childNodes[index] !== same) old.childNodes[index].remove();
    const present = old.childNodes[index];
    if (present && (present.id ?? "") === (child.id ?? "")) morph(present, child);
    else old.insertBefore(child, present ?? null);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function showLocalTimes(page) {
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
    showNotice(done ?? "", "succeeded");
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

/** Refreshes the page repeatedly. A page that is slow to render is refreshed less often. */
async function keepRefreshing() {
  const began = performance.now();
  if (!document.hidden && document.querySelector("[data-live]")) await refresh().catch(() => showNotice(NO_RESPONSE));
  setTimeout(keepRefreshing, 1000 + 10 * Math.min(performance.now() - began, 1000));
}

showLocalTimes(document);
setTimeout(keepRefreshing, 1000);
