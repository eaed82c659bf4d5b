// All the texts that the component shows. Set the element's `words` to replace any of them.
// A pair is a headline and what to do next. Names in braces are filled in.

export const WORDS = {
  start: "Start camera",
  stop: "Stop camera",
  camera: "Your camera",
  checked: "The picture that was checked",
  noPicture: "No picture to show.",
  notCounted: "{verdict}, not counted",
  score: "The score is {score}. A score of {threshold} or more counts as live.",
  lowest: "0: not live",
  highest: "1: live",

  bona_fide: "Live",
  attack: "Not live",
  no_decision: "Try again",
  looksCopied: "This looks like a print, a screen or another copy. If it is not, try again in even light.",
  oneLooksCopied: "At least one in view looks like a copy. Try again with only one in view.",
  smallerLooksCopied: "A smaller one in view looks not live, and was not counted.",

  // An answer with no decision gets the advice for its `code`.
  no_face: "No face was found. Look at the camera, with your whole face in view.",
  no_finger: "No fingertip was found. Hold one in front of a plain background.",
  too_small: "That is too far away. Move closer to the camera.",
  too_dark: "It is too dark. Move to a brighter place, or turn on a light.",
  too_bright: "It is too bright. Move out of the direct light.",
  too_blurred: "The picture is blurred. Hold still, let the camera focus, and turn off any beauty filter.",
  too_smooth: "Your skin shows too little detail. Turn off any beauty filter, and face the light.",
  squashed: "Your face looks too narrow or too wide. Face the camera squarely. If the picture is stretched, use another camera.",
  too_crowded: "Too many faces or fingers are in view. Try again with only yours in view.",
  too_close: "That is too close. Move back, until your shoulders are in view.",
  too_noisy: "The picture is grainy. Move to a brighter place, or turn on a light.",
  face_covered: "Your mouth and nose are covered. Uncover them. A headscarf, hat or glasses can stay on.",
  still_picture: "The picture does not change. Record a new clip with a live camera.",
  no_colour: "The picture has no colour. Use a colour camera, with no filter.",
  false_colour: "The colours are wrong. Turn off any filter, and move away from coloured light.",
  upside_down: "The picture is upside down. Hold the camera upright, and level with your face.",
  blank: "The picture is blank. Uncover the camera, and point it at your face or finger.",
  no_score: "This picture could not be judged. Take another.",
  unreadable: "This file cannot be read. Choose a JPEG, PNG, WebP, HEIC, AVIF or TIFF photo, or an MP4, MOV or WebM video.",
  over_limit: "This file is too large. Choose a smaller photo or a shorter video.",

  // Only a session gives these codes.
  not_facing: "Your head is turned. Look straight at the camera.",
  several_faces: "Someone else is as near as you. Move to the middle, and come nearer than anyone else.",
  wrong_turn: "Your head turned in a way that was not asked for. Start again, and turn only towards an arrow.",
  too_slow: "That took too long. Start again. At each arrow, turn your head well towards it, and then look back.",
  face_lost: "Your face left the picture. Start again, and keep it in view.",
  too_many_frames: "That took too long. Start again.",

  // A session's prompts. A turn shows no "left" or "right", since some cameras mirror their own picture,
  // and then only the arrow is true. A screen reader is told the side.
  look: ["Look at the camera", "Keep your head straight."],
  turn: ["Turn your head towards the arrow", "Point your nose at it in the picture."],
  left: "Turn your head to your left.",
  right: "Turn your head to your right.",
  done: ["Finished", "The camera is off."],

  readyForSession: ["Ready", "Start the camera. If an arrow appears, turn your head towards it, and then look back."],
  ready: ["Ready", "Start the camera, and look into it."],
  readyForFinger: ["Ready", "Start the camera, and show it the pad of one finger, in front of a plain background."],
  starting: ["Getting ready", ""],
  loading: ["Getting ready", "The detector is {percent}% downloaded."],
  loadingUnknownSize: ["Getting ready", "{megabytes} MB of the detector has been downloaded."],
  checking: ["Checking", ""],
  checkingFinger: ["Checking", "Fit your fingertip in the outline. If it looks blurred, move it a little further away."],
  slow: ["Still checking", "The answer is slow to come. Please wait."],
  badFile: ["Try again", "This file cannot be read. Choose a JPEG or PNG photo."],
  tooLarge: ["Try again", "This file is too large. Choose a smaller photo or a shorter video."],
  token: ["Not allowed", "Reload the page, and sign in if it asks. If this goes on, tell whoever runs this site."],
  group: ["Not checked", "This detector needs the person's group. Choose one, then try again."],
  stopped: ["No connection", "Check that you are online, then try again. If you are, tell whoever runs this site."],
  silent: ["No answer", "The service is not answering in time. Wait a moment and try again."],
  busy: ["Service busy", "Wait a moment, then try again."],
  noAttempts: ["Too many attempts", "Wait a while before you try again."],
  timeUp: ["Out of time", "No picture could be checked in time. Start the camera to try again."],
  expired: ["Out of time", "This check has expired. Start the camera to try again."],
  notOpened: ["Not started", "The check could not be started. Try again, and tell whoever runs this site if it goes on."],
  failed: ["Not checked", "The check failed. Try again, and tell whoever runs this site if it goes on."],
  forbidden: ["Not allowed", "This site refused the check. Reload the page. If this goes on, tell whoever runs this site."],
  notDownloaded: ["No connection", "The detector could not be downloaded. Check that you are online, then try again."],
  notLoaded: ["Not ready", "The detector could not be loaded. Try another browser, or tell whoever runs this site."],
  canvasBlocked: [
    "Picture blocked by the browser",
    "A privacy setting hides the picture from this site. Allow canvas data beside the address bar and try again, or use another browser.",
  ],
  asking: ["Waiting for the camera", "Choose Allow when your browser asks."],
  unanswered: ["Still waiting for the camera", "Look for your browser's question beside the address bar, and choose Allow."],
  refused: ["Camera blocked", "Allow the camera in this site's settings, beside the address bar, then start it again."],
  absent: ["No camera found", "Plug one in and start it again."],
  unusable: ["Camera not available", "Close any other app that uses it, then start it again."],
  unplugged: ["Camera disconnected", "Plug it back in, then start it again."],
  frozen: ["No picture from the camera", "Stop the camera, then start it again."],
  insecure: ["Camera not allowed here", "Open this page by itself, over HTTPS. If this goes on, tell whoever runs this site."],
};

/** Returns WORDS with the page's own in their place. A plain text may stand for a pair, and a pair for a text. */
export function wordsWith(own) {
  const given = Object.entries(own ?? {}).filter(([, text]) => text !== undefined && text !== null);
  const shaped = (key, parts) => (Array.isArray(WORDS[key]) ? [parts[0], parts[1] ?? ""] : parts.join(" "));
  return { ...WORDS, ...Object.fromEntries(given.map(([key, text]) => [key, shaped(key, [text].flat())])) };
}

/** An error that the visitor is shown. Its message is a key of WORDS, and its cause tells the developer why. */
export class Problem extends Error {
  constructor(key, why, error) {
    super(key, { cause: error ? new Error(`${why} ${error.message ?? error}`, { cause: error }) : new Error(why) });
  }
}

export function filled(text = "", values = {}) {
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}
