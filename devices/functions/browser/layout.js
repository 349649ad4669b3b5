// Prepares a loaded page for paper, and measures it. This runs in an isolated world: it sees the page's elements, but
// the page's scripts cannot see or change it.

// Most elements of a long page are of these kinds. They are skipped, because they hardly ever scroll and are so many.
const SKIPPED = "tr, td, th, b, i, em, strong, br, option, svg *";
const MAX_SHRINKING = 1.5;
const READING_TIME = 3000;
const WIDEST_FRAME = 20000;
const SMALLEST_ZOOM = 0.1;
const ZOOM_SLACK = 16;  // In pixels. Borders are rounded to whole pixels, so they do not shrink.
const ownSheet = new CSSStyleSheet();
const zoomed = new WeakSet();

// Returns whether the markup sets something that Chromium keeps in the page after the elements are removed.
function hasLastingSettings() {
  const harmless = /^(content-type|x-ua-compatible|viewport|description|keywords|author|generator|robots|)$/i;
  const lasting = "base, style[title], link[title], body[link], body[vlink], body[alink], iframe, frame, object, embed";
  return document.querySelector(lasting) !== null
    || [...document.querySelectorAll("meta")].some((meta) => !harmless.test(meta.httpEquiv) || !harmless.test(meta.name));
}

function setStyle(css) {
  ownSheet.replaceSync(css);
  const others = document.adoptedStyleSheets.filter((sheet) => sheet !== ownSheet);
  document.adoptedStyleSheets = css ? [...others, ownSheet] : others;
}

// Returns the text, which may include some that is hidden, the width of the content, and what could not be loaded.
function prepare(css) {
  setStyle(css);
  const found = { text: [], notShown: [], rightToLeft: false };
  const width = prepareDocument(document, found);
  return {
    text: found.text.join("\n").toWellFormed(),
    width,
    isZoomed: zoomed.has(document.body),
    notShown: found.notShown.map((address) => address.toWellFormed()),
    hasScripts: Boolean(document.querySelector("script:not([type*=json i])")),
    hasRelativeLinks: [...document.links].some((link) => link.origin === location.origin && link.getAttribute("href")[0] !== "#"),
  };
}

function prepareDocument(page, found) {
  const root = page.documentElement;
  if (!root) return 0;
  if (zoomed.delete(page.body)) page.body.style.zoom = "";
  if (page.body?.localName === "frameset") stackFrames(page);
  for (const details of page.querySelectorAll("details:not([open])")) {
    details.removeAttribute("name");  // Of several with one name, only one can be open.
    details.open = true;
  }
  for (const animation of page.getAnimations().filter(shouldFinish)) animation.finish();
  const refresh = page.querySelector("meta[http-equiv=refresh i]")?.content.match(/url\s*=\s*['"]?([^'"]+)/i);
  if (refresh) found.notShown.push(refresh[1]);

  const boxes = { clipping: [], frames: [], code: [] };
  found.text.push(root.innerText ?? root.textContent);
  findBoxes(page, found, boxes);  // This changes nothing, so the page is laid out only once.

  for (const frame of boxes.frames.filter(isShown)) growFrame(frame, found);
  for (const code of boxes.code.filter(needsWrapping)) {
    for (const each of [code, ...code.querySelectorAll("code")]) {
      force(each, { "white-space": "pre-wrap", "overflow-wrap": "anywhere" });
    }
  }
  const expanded = new Set();
  const scrolling = boxes.clipping.map(scrollingOf).filter(({ box, sideways, down }) => (sideways || down) && isShown(box));
  for (const { box, down } of scrolling) expand(box, down, expanded);
  return fitWidth(page, found);
}

// Returns the width of the content. Chromium shrinks what overflows to the right, but not what overflows to the left.
function fitWidth(page, found) {
  const root = page.documentElement, scroller = page.scrollingElement ?? root, room = page.defaultView.innerWidth;
  const isTooWide = scroller.scrollWidth > room + 1;
  if (!isTooWide && !found.rightToLeft) return room;
  if (isTooWide) force(root, { "overflow-wrap": "break-word" });
  const { left, right } = extentOf(root), width = Math.max(right, room);
  if (left >= -1 || !page.body) return Math.min(scroller.scrollWidth, width);
  force(page.body, { zoom: Math.max(SMALLEST_ZOOM, room / (width - left + ZOOM_SLACK)) });
  zoomed.add(page.body);
  return room;
}

// An animation is finished unless it never ends, or it fades out a message after the reader has had time to see it.
function shouldFinish({ effect, playbackRate }) {
  const timing = effect?.getComputedTiming(), end = effect?.getKeyframes().at(-1);
  const dismisses = (end?.opacity === "0" || end?.visibility === "hidden") && timing.endTime >= READING_TIME;
  return Number.isFinite(timing?.endTime) && playbackRate && !dismisses;
}

// Collects the boxes that may cut off their content, the text that `innerText` leaves out, and what did not load.
function findBoxes(root, found, boxes) {
  for (const element of root.querySelectorAll(`:not(${SKIPPED}), [style*=overflow]`)) {
    const name = element.localName, style = getComputedStyle(element);
    if (style.overflow !== "visible") boxes.clipping.push(element);
    found.rightToLeft ||= style.direction === "rtl";
    if (name === "pre") boxes.code.push(element);
    if (name === "iframe" && element.contentDocument) boxes.frames.push(element);
    if (isTextField(element)) found.text.push(element.value);
    const address = undrawnAddress(element);
    if (address && isShown(element)) found.notShown.push(address.slice(0, address.startsWith("data:") ? 30 : 300));
    if (element.shadowRoot) {
      found.text.push(element.shadowRoot.textContent);
      findBoxes(element.shadowRoot, found, boxes);
    }
  }
}

// Returns the address of an image that is missing or damaged, or of an embedded PDF, which Chromium does not print.
function undrawnAddress(element) {
  if (element.localName === "img") return element.complete && !element.naturalWidth && element.currentSrc;
  if (!["embed", "object", "iframe"].includes(element.localName)) return "";
  const address = element.src || element.data;
  return /pdf$/i.test(element.type || address) && address;
}

// Wrapping would ruin a report in columns, so lines stay whole as long as Chromium can shrink the page to fit them.
function needsWrapping(code) {
  const room = getComputedStyle(code).overflow === "visible" ? MAX_SHRINKING * code.clientWidth : code.clientWidth;
  return code.scrollWidth > room + 1;
}

// Returns the directions in which a box scrolls. A box that hides its overflow is cropped on purpose, and does not
// count. The page itself always counts, because it would otherwise end after one sheet.
function scrollingOf(box) {
  const { overflowX, overflowY } = getComputedStyle(box);
  const scrolls = (overflow) => overflow === "auto" || overflow === "scroll";
  const isPage = box.localName === "html" || box.localName === "body";
  const hasMoreContent = () => extentOf(box).bottom > box.getBoundingClientRect().top + box.clientHeight + 1;
  return {
    box,
    sideways: scrolls(overflowX) && box.scrollWidth > box.clientWidth + 1,
    down: box.scrollHeight > box.clientHeight + 1 && (isPage ? hasMoreContent() : scrolls(overflowY)),
  };
}

// Paper cannot scroll, so a box that scrolls grows to its content, and so do the boxes around it.
function expand(box, down, expanded) {
  if (box.localName === "textarea") return force(box, { height: `${box.scrollHeight + 4}px`, "max-height": "none" });
  for (let each = box; each && !(expanded.has(each) && each !== box); each = parentOf(each)) {
    force(each, { overflow: "visible" });
    if (!down) continue;
    expanded.add(each);
    const style = getComputedStyle(each);
    if (style.position === "fixed") force(each, { position: "absolute" });
    if (style.position === "absolute") force(each, { bottom: "auto" });
    if (each.parentElement && getComputedStyle(each.parentElement).flexDirection === "column") {
      force(each, { "flex-basis": "auto", "flex-shrink": "0" });
    }
    force(each, { height: "auto", "max-height": "none" });
  }
}

// Puts the frames one below the other, because a frameset cannot be longer than one page.
function stackFrames(page) {
  const body = page.createElement("body");
  for (const { src } of page.querySelectorAll("frame[src]")) {
    body.append(Object.assign(page.createElement("iframe"), { src, style: "display: block; width: 100%; border: 0" }));
  }
  page.body = body;
}

function growFrame(frame, found) {
  const page = frame.contentDocument;
  const width = prepareDocument(page, found);
  if (width > frame.clientWidth + 1) force(frame, { width: `${Math.min(width, WIDEST_FRAME)}px`, "max-width": "none" });
  const height = page.scrollingElement?.scrollHeight ?? 0;
  if (height > frame.clientHeight + 1) force(frame, { height: `${height + 4}px`, "max-height": "none" });
}

function force(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style?.setProperty(name, value, "important");
}

// Returns the height of a header or a footer, in pixels. A shadow root keeps its styles and the page's apart.
async function measureHeader(html) {
  const host = document.createElement("div");
  host.style.cssText = "all: initial; position: fixed; width: 100vw";
  const shadow = host.attachShadow({ mode: "closed" });
  shadow.innerHTML = html;
  for (const field of shadow.querySelectorAll(".pageNumber, .totalPages, .title, .date")) field.textContent = "0";
  document.documentElement.append(host);
  await Promise.allSettled([...shadow.querySelectorAll("img")].map((image) => image.decode()));
  const height = host.offsetHeight;
  host.remove();
  return height;
}
