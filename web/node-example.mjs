// Check photos with a portable file, in Node: npm install onnxruntime-node sharp
//
//     node node-example.mjs FILE.onnx PHOTO...

import sharp from "sharp";

// ONNX Runtime reports its use to Microsoft, unless this is set before it starts.
process.env.ORT_DISABLE_TELEMETRY = "1";
const { default: ort } = await import("onnxruntime-node");

const [file, ...photos] = process.argv.slice(2);
const session = await ort.InferenceSession.create(file);
for (const photo of photos) {
  // The file takes an upright sRGB picture, with three bytes for each pixel.
  const picture = sharp(photo).rotate().removeAlpha().toColourspace("srgb").raw();
  const { data, info } = await picture.toBuffer({ resolveWithObject: true });
  const image = new ort.Tensor("uint8", data, [info.height, info.width, 3]);
  const { decision, score, code } = await session.run({ image });
  console.log(JSON.stringify({ decision: decision.data[0], score: score.data[0], code: code.data[0] }));
}
