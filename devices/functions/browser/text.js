// Tells the content that a page means to show apart from what it hides on purpose. This runs with layout.js.

// Elements whose children are not drawn as text.
const OPAQUE = new Set(["canvas", "video", "audio", "object", "iframe", "select", "textarea", "progress", "meter",
  "defs", "symbol", "clipPath", "mask", "pattern", "marker", "title", "desc", "metadata", "style", "script"]);

// Returns the visible text. This looks at every node, so it is called only if the PDF lacks text that `prepare` found.
function visibleText() {
  const text = [];
  collectText(document.documentElement, text);
  return text.join("").toWellFormed();
}

function collectText(element, text) {
  if (!element) return;
  const style = getComputedStyle(element);
  if (style.display === "none" || isHiddenOnPurpose(element, style)) return;
  const name = element.localName;
  if (name === "iframe") collectText(element.contentDocument?.documentElement, text);
  if (isTextField(element) && drawsText(element, style)) text.push("\n", element.value, "\n");
  if (OPAQUE.has(name) || (name === "noscript" && !element.firstElementChild)) return;

  const separator = style.display === "inline" ? "" : "\n";
  text.push(name === "br" ? "\n" : separator);
  let showsText;
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.ELEMENT_NODE) collectText(child, text);
    else if (child.nodeType !== Node.TEXT_NODE) continue;
    else if (!/\S/.test(child.data)) text.push(" ");
    else if (showsText ??= drawsText(element, style)) text.push(child.data.replace(/\s+/g, " "));
  }
  text.push(separator);
}

// Returns the rectangle around an element's visible content. Positioned boxes without text count as decoration and are
// left out. So is content that reaches out to the left, unless it is written from right to left.
function extentOf(root) {
  const extent = { left: 0, right: 0, bottom: 0 }, range = new Range();
  function include({ left, right, bottom }, style) {
    if (style.direction === "rtl") extent.left = Math.min(extent.left, left);
    extent.right = Math.max(extent.right, right);
    extent.bottom = Math.max(extent.bottom, bottom);
  }
  function visit(element, inFlow) {
    const style = getComputedStyle(element);
    if (style.display === "none" || isHiddenOnPurpose(element, style)) return;
    inFlow &&= element.localName === "body" || (style.position !== "absolute" && style.position !== "fixed");
    const counts = inFlow || OPAQUE.has(element.localName);
    if (counts && element !== root && style.visibility === "visible") include(element.getBoundingClientRect(), style);
    if (OPAQUE.has(element.localName)) return;
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) visit(child, inFlow);
      else if (child.nodeType === Node.TEXT_NODE && /\S/.test(child.data) && drawsText(element, style)) {
        range.selectNodeContents(child);
        include(range.getBoundingClientRect(), style);
      }
    }
  }
  visit(root, true);
  return extent;
}

function* childrenOf(element) {
  if (element.localName === "slot" && element.assignedNodes?.().length) return yield* element.assignedNodes();
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) yield child;
}

// Detects the usual ways to hide a tooltip, a mail's preview line, or a label that is meant for screen readers.
function isHiddenOnPurpose(element, style) {
  if (style.opacity === "0") return true;
  if (style.overflow !== "visible" && style.display !== "inline" && element.parentElement?.parentElement) {
    if (element.clientWidth <= 1 || element.clientHeight <= 1) return true;
  }
  if (style.position !== "absolute" && style.position !== "fixed") return false;
  if (style.clip !== "auto") return true;
  const box = element.getBoundingClientRect();
  const isOutside = box.right + scrollX < 0 || box.bottom + scrollY < 0 || (box.right <= 0 && box.width > 0);
  return isOutside || (style.position === "fixed" && (box.left >= innerWidth || box.top >= innerHeight));
}

function drawsText(element, style) {
  return style.visibility === "visible" && parseFloat(style.fontSize) >= 2 && !(parseFloat(style.textIndent) < -500)
    && style.color !== "rgba(0, 0, 0, 0)" && (style.display === "contents" || element.checkVisibility());
}

const isTextField = (element) => element.localName === "textarea" || (element.localName === "input" && element.type === "text");
const parentOf = (element) => element.parentElement ?? element.getRootNode().host;

function isShown(element) {
  for (let each = element; each; each = parentOf(each)) {
    const style = getComputedStyle(each);
    if (style.display === "none" || isHiddenOnPurpose(each, style)) return false;
  }
  return true;
}
