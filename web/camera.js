// Opening the camera, and taking pictures from it.

import { pause } from "./waiting.js";
import { Problem } from "./words.js";

const BY_ERROR = {
  NotAllowedError: "refused",
  SecurityError: "refused",
  NotFoundError: "absent",
  OverconstrainedError: "absent",
};
const POLL_MS = 30;
// Safari on iOS draws nothing on a larger canvas.
const MOST_PIXELS = 4096 * 4096;

/** `wishes` are video constraints. A camera that cannot meet them comes as close as it can. */
export async function openCamera(wishes) {
  if (!navigator.mediaDevices) throw new Problem("insecure");
  try {
    return await navigator.mediaDevices.getUserMedia({ video: wishes });
  } catch (error) {
    throw new Problem(BY_ERROR[error.name] ?? "unusable");
  }
}

export function closeCamera(stream) {
  stream?.getTracks().forEach((track) => track.stop());
}

/**
 * Yields the camera's latest frame each time that it is asked, until `signal` aborts. No frame comes twice.
 * A frame is a JPEG of the whole picture, in the camera's own shape, and is never mirrored.
 */
export async function* framesOf(video, signal, { longestSide = Infinity, quality = 0.95 } = {}) {
  const aborted = () => new Promise((resolve) => (signal.onabort = resolve));
  for (let arrived = newFrame(video, signal); !signal.aborted; ) {
    await Promise.race([arrived, aborted()]);
    if (signal.aborted) return;
    // The wait for the next frame starts now, so that a slow camera and a slow answer do not add up.
    arrived = newFrame(video, signal);
    const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
    const { canvas } = drawn(video, width, height);
    const picture = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
    if (picture && !signal.aborted) yield { picture, width, height };
  }
}

async function newFrame(video, signal) {
  if (video.requestVideoFrameCallback) return new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  // Firefox has that callback only from version 132.
  for (const last = video.currentTime; video.currentTime === last && !signal.aborted; ) await pause(POLL_MS);
}

export async function pixelsOf(picture) {
  const bitmap = await createImageBitmap(picture).catch(() => Promise.reject(new Problem("badFile")));
  const scale = Math.min(1, Math.sqrt(MOST_PIXELS / (bitmap.width * bitmap.height)));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.floor(side * scale));
  const pixels = drawn(bitmap, width, height).getImageData(0, 0, width, height);
  bitmap.close();
  return pixels;
}

function drawn(source, width, height) {
  const context = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  return context;
}
