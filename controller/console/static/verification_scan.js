// Draws a page's picture, or the part of it that shows one word. Boxes are in the picture's pixels.

const TINTS = { doubtful: "#f0b43c55", corrected: "#3cb47855" };
const FRAME = "#3450a8";

/** Draws a word upright, with as much of its line as fits. */
export function drawWord(canvas, picture, { box, turn }) {
  const [left, top, right, bottom] = box;
  const [length, height] = turn % 180 ? [bottom - top, right - left] : [right - left, bottom - top];
  const zoom = Math.min(canvas.height / (1.7 * height), canvas.width / (length + height));
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom, zoom);
  context.rotate((-turn * Math.PI) / 180);
  context.translate(-(left + right) / 2, -(top + bottom) / 2);
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0);
  tint(context, box, TINTS.doubtful);
  // A tint does not show on a dark background.
  Object.assign(context, { strokeStyle: "#e2a030", lineWidth: 2 / zoom });
  context.strokeRect(left - 2, top - 2, right - left + 4, bottom - top + 4);
}

/** Draws the whole page. `marks` are pairs of a box and a key of TINTS, and `framed` is a box to outline. */
export function drawPage(canvas, picture, turn, marks, framed) {
  const { width, height } = picture;
  [canvas.width, canvas.height] = turn % 180 ? [height, width] : [width, height];
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.rotate((turn * Math.PI) / 180);
  context.translate(-width / 2, -height / 2);
  context.drawImage(picture, 0, 0);
  for (const [box, kind] of marks) tint(context, box, TINTS[kind]);
  if (!framed) return;
  const [left, top, right, bottom] = framed;
  Object.assign(context, { strokeStyle: FRAME, lineWidth: Math.max(width, height) / 400 });
  context.strokeRect(left - 6, top - 6, right - left + 12, bottom - top + 12);
}

/** Returns the index of the word that was clicked on a page drawn by `drawPage`, or -1. */
export function wordAt({ currentTarget: canvas, offsetX, offsetY }, words) {
  const zoom = canvas.width / canvas.clientWidth;
  const toPicture = canvas.getContext("2d").getTransform().inverse();
  const { x, y } = toPicture.transformPoint({ x: offsetX * zoom, y: offsetY * zoom });
  return words.findIndex(({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom);
}

function tint(context, [left, top, right, bottom], colour) {
  Object.assign(context, { fillStyle: colour, globalCompositeOperation: "multiply" });
  context.fillRect(left - 2, top - 2, right - left + 4, bottom - top + 4);
  context.globalCompositeOperation = "source-over";
}
