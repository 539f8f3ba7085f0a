// Reads the chosen images whenever the form changes.

import { Reader } from "./reader.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));

/**
 * The pixels of an image, on white.
 * @param {File} file
 */
async function pixelsOf(file) {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = "white";
  context.fillRect(0, 0, bitmap.width, bitmap.height);
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

async function readAll() {
  const [model] = form.model.files;
  const images = [...form.images.files];
  if (!model || images.length === 0) return;

  // A reading that is still under way goes on in its own list, which is no longer shown.
  const list = document.createElement("ol");
  document.querySelector("ol")?.replaceWith(list);
  /** @param {string} text */
  const show = (text) => list.append(Object.assign(document.createElement("li"), { textContent: text, dir: "auto" }));

  const reader = await Reader.load(await model.arrayBuffer()).catch((error) => show(`${model.name}: ${error}`));
  if (!reader) return;
  for (const image of images) {
    try {
      show(await reader.read(await pixelsOf(image)));
    } catch (error) {
      show(`${image.name}: ${error}`);
    }
  }
  await reader.session.release();
}

form.addEventListener("change", readAll);
