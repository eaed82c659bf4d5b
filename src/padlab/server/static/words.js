// All that the page says. A message is a headline, and what to do next.

export const VERDICTS = { bona_fide: "Live", attack: "Not live", no_decision: "Try again" };

export const INVITATION = "Start the camera, or drop a photo or a short video here.";
export const NO_PICTURE = "No picture to show.";

/** By the `code` of an answer with no decision. */
export const GUIDANCE = {
  no_face: "No face was found. Look at the camera, with your whole face in view.",
  no_finger: "No fingertip was found. Hold one in front of a plain background.",
  too_small: "That is too far away. Move closer to the camera.",
  too_dark: "It is too dark. Move to a brighter place, or turn on a light.",
  too_bright: "It is too bright. Move out of the direct light.",
  too_blurred: "The picture is blurred. Hold still, let the camera focus, and turn off any beauty filter.",
  too_close: "That is too close. Move back, until your shoulders are in view.",
  face_covered: "Your mouth and nose are covered. Uncover them. A headscarf, hat or glasses can stay on.",
  still_picture: "The picture does not change. Record a new clip with a live camera.",
  no_colour: "The picture has no colour. Use a colour camera, with no filter.",
  false_colour: "The colours are wrong. Turn off any filter, and move away from coloured light.",
  upside_down: "The picture is upside down. Hold the camera upright.",
  blank: "The picture is blank. Uncover the camera, and point it at your face or finger.",
  no_score: "This picture could not be judged. Take another.",
  unreadable:
    "This file cannot be read. Choose a JPEG, PNG, WebP, HEIC or TIFF photo, or an MP4, MOV or WebM video.",
  over_limit: "This file is too large. Choose a smaller photo or a shorter video.",
};

export const MESSAGES = {
  ready: ["Ready", "Start the camera, or upload a photo or a short video."],
  checking: ["Checking", ""],
  slow: ["Still checking", "The service is slow to answer. Wait, or try a smaller file."],
  token: ["Token needed", "Enter the token above. Whoever runs this service has it."],
  stopped: ["No connection", "The service cannot be reached. Check that it is running and that you are online, then try again."],
  silent: ["No answer", "The service is not answering in time. Wait a moment and try again, or restart it."],
  busy: ["Service busy", "Wait a moment, then try again."],
  failed: ["Not checked", "The service failed. Try again, and tell whoever runs it if this goes on."],
  forbidden: ["Not allowed", "Open this page at localhost, or start the service with a token."],
  unreadable: [VERDICTS.no_decision, GUIDANCE.unreadable],
  asking: ["Waiting for the camera", "Choose Allow when your browser asks."],
  unanswered: ["Still waiting for the camera", "Look for your browser's question beside the address bar, and choose Allow. Or upload a photo."],
  refused: ["Camera blocked", "Allow the camera in this site's settings, beside the address bar, then start it again. Or upload a photo."],
  absent: ["No camera found", "Plug one in and start it again. Or upload a photo."],
  unusable: ["Camera not available", "Close any other app that uses it, then start it again. Or upload a photo."],
  unplugged: ["Camera disconnected", "Plug it back in, then start it again."],
  frozen: ["No picture from the camera", "Stop the camera, then start it again."],
  insecure: ["Camera not allowed here", "Open this page over HTTPS or at localhost. Or upload a photo."],
};

/** By the name of the browser's error. */
export const CAMERA_FAULTS = {
  NotAllowedError: MESSAGES.refused,
  SecurityError: MESSAGES.refused,
  NotFoundError: MESSAGES.absent,
  OverconstrainedError: MESSAGES.absent,
};

export function tooLarge({ max_bytes, max_pixels, max_seconds }) {
  const limits = `${max_bytes / 1e6} MB, ${max_pixels / 1e6} megapixels and ${max_seconds} s`;
  return [VERDICTS.no_decision, `${GUIDANCE.over_limit} The limits are ${limits}.`];
}

export function chooseGroup({ group_column }) {
  return ["Not checked", `Choose a ${group_column} above, then try again.`];
}

export function ofVerdict({ decision, code, reason, regions, threshold }) {
  if (decision === "no_decision") return [VERDICTS[decision], GUIDANCE[code] ?? reason];
  const failing = regions.filter(({ score }) => score !== null && score < threshold);
  if (decision === "bona_fide") {
    return [VERDICTS[decision], failing.length ? "A smaller one in view looks not live, and was not counted." : ""];
  }
  const advice = regions.filter(({ counted }) => counted).length > 1
    ? "At least one in view looks like a copy. Try again with only one in view."
    : "This looks like a print, a screen or another copy. If it is not, try again in even light.";
  return [VERDICTS[decision], advice];
}
