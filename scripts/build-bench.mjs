// Bundles the benchmark into dist/bench. It holds the client, which it must measure as the library has it.
import { build } from "esbuild";
import { writeWithSharedShapes } from "./shared-shapes.mjs";

await writeWithSharedShapes(
  await build({
    entryPoints: ["bench/main.ts", "bench/bare-responder.ts"],
    outdir: "dist/bench",
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    logLevel: "warning",
    write: false,
  }),
);
