// Draws a page's picture, whole or a word's piece of it. Boxes are in the picture's pixels.

const TINTS = { doubtful: "#f0b43c55", corrected: "#3cb47855" };
const FRAME = "#3450a8";

/** A word, level, with as much of its line around it as fits. */
export function drawPiece(canvas, picture, { box, turn }) {
  const [left, top, right, bottom] = box;
  const [length, height] = turn % 180 ? [bottom - top, right - left] : [right - left, bottom - top];
  const zoom = Math.min(canvas.height / (1.7 * height), canvas.width / (length + height));
  const pen = canvas.getContext("2d");
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(zoom, zoom);
  pen.rotate((-turn * Math.PI) / 180);
  pen.translate(-(left + right) / 2, -(top + bottom) / 2);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0);
  tint(pen, box, TINTS.doubtful);
  // A tint does not show on a dark ground.
  Object.assign(pen, { strokeStyle: "#e2a030", lineWidth: 2 / zoom });
  pen.strokeRect(left - 2, top - 2, right - left + 4, bottom - top + 4);
}

/** `marks` are pairs of a box and a key of TINTS. */
export function drawPage(canvas, picture, turn, marks, framed) {
  const { width, height } = picture;
  [canvas.width, canvas.height] = turn % 180 ? [height, width] : [width, height];
  const pen = canvas.getContext("2d");
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.rotate((turn * Math.PI) / 180);
  pen.translate(-width / 2, -height / 2);
  pen.drawImage(picture, 0, 0);
  for (const [box, kind] of marks) tint(pen, box, TINTS[kind]);
  if (!framed) return;
  const [left, top, right, bottom] = framed;
  Object.assign(pen, { strokeStyle: FRAME, lineWidth: Math.max(width, height) / 400 });
  pen.strokeRect(left - 6, top - 6, right - left + 12, bottom - top + 12);
}

/** The place of the word under a click on what `drawPage` drew, or -1. */
export function wordAt({ currentTarget: canvas, offsetX, offsetY }, words) {
  const zoom = canvas.width / canvas.clientWidth;
  const toPicture = canvas.getContext("2d").getTransform().inverse();
  const { x, y } = toPicture.transformPoint({ x: offsetX * zoom, y: offsetY * zoom });
  return words.findIndex(({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom);
}

function tint(pen, [left, top, right, bottom], colour) {
  Object.assign(pen, { fillStyle: colour, globalCompositeOperation: "multiply" });
  pen.fillRect(left - 2, top - 2, right - left + 4, bottom - top + 4);
  pen.globalCompositeOperation = "source-over";
}
