// Bundles the console for browsers. It lies beside brine-api's code, so every package that has the one has the other.
import { build } from "esbuild";

export function buildConsole(root, outdir) {
  return build({
    absWorkingDir: root,
    entryPoints: [
      { in: "services/console/main.tsx", out: "console" },
      { in: "services/console/styles/index.css", out: "console" },
      { in: "services/console/styles/icon.svg", out: "icon" },
    ],
    loader: { ".svg": "copy" },
    outdir,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    define: { "process.env.NODE_ENV": '"production"' },
    logLevel: "warning",
  });
}
