// Call stimgen from Node.js, with nothing of natstim but its .proto file:
//   npm install && node stimuli.js [HOST:PORT]
const { createHash } = require("node:crypto");
const path = require("node:path");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const { loadSync } = require("@grpc/proto-loader");

const proto = path.join(__dirname, "../../protos/natstim/v1/stimgen.proto");
const { StimgenService } = grpc.loadPackageDefinition(
  loadSync(proto, { longs: Number, defaults: true }),
).natstim.v1;

// textures[alternative][row][column], linear luminance from 0 to 1.
function unpack({ textures, alternatives, side }) {
  const list = (length, item) => Array.from({ length }, (_, index) => item(index));
  return list(alternatives, (texture) =>
    list(side, (row) =>
      list(side, (column) => textures.readFloatLE(4 * ((texture * side + row) * side + column))),
    ),
  );
}

async function main(address = "127.0.0.1:50051") {
  const client = new StimgenService(address, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
  });
  const wanted = { model: "ica", patchSize: 5 };

  for await (const { stage, fraction } of client.fit(wanted)) {
    console.log(`${stage}: ${Math.round(100 * fraction)}%`);
  }

  const generate = promisify(client.generate).bind(client);
  const { stimulus } = await generate({ ...wanted, seed: 1 }, { deadline: Date.now() + 30_000 });
  const natural = unpack(stimulus)[stimulus.natural];
  console.log(`Texture ${stimulus.natural} is natural; its top right pixel is ${natural[0].at(-1)}`);
  console.log("Pixel hash:", createHash("sha256").update(stimulus.textures).digest("hex"));

  let received = 0;
  const many = { requests: [{ ...wanted, seed: 0, manipulations: ["binary"] }], count: 200 };
  for await (const { stimuli } of client.generateMany(many)) {
    received += stimuli.length;
  }
  console.log(`Streamed ${received} stimuli`);
  client.close();
}

main(process.argv[2]).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
