import { SlsError } from "./errors.ts";
import type { RenderSettings } from "./settings.ts";

const RENDERERS = ["jinja", "yaml", "json", "gpg", "py"] as const;
export type Renderer = (typeof RENDERERS)[number];

const usualPipelines = new WeakMap<RenderSettings, readonly Renderer[]>();

/** The renderers that the file's shebang names, or else the configuration. */
export function pipelineOf(file: string, text: string, settings: RenderSettings): readonly Renderer[] {
  const shebang = /^#!(?!\/)(.*)/.exec(text)?.[1];
  const usual = shebang === undefined ? usualPipelines.get(settings) : undefined;
  if (usual) return usual;
  const pipeline = parsePipeline(file, shebang, settings);
  if (shebang === undefined) usualPipelines.set(settings, pipeline);
  return pipeline;
}

function parsePipeline(file: string, shebang: string | undefined, settings: RenderSettings): Renderer[] {
  const spelled = (shebang ?? settings.renderer).trim().replace(/^(yaml|json)_(\w+)$/, "$2|$1");
  const line = shebang === undefined ? undefined : 1;
  return spelled.split("|").map((part) => {
    const [name = "", ...options] = part.trim().split(/\s+/);
    const renderer = RENDERERS.find((known) => known === name);
    if (!renderer) {
      const reason = `the renderer '${name}' is not supported. Brine offers ${RENDERERS.join(", ")}`;
      throw new SlsError(file, line, reason, { kind: "renderer", name });
    }
    const { whitelist, blacklist } = settings;
    if (blacklist.includes(name) || (whitelist.length > 0 && !whitelist.includes(name))) {
      const reason = `the renderer '${name}' is barred by renderer_whitelist or renderer_blacklist`;
      throw new SlsError(file, line, reason);
    }
    if (renderer === "jinja" && options.length > 0) {
      throw new SlsError(file, line, "the renderer 'jinja' takes no options. Separate renderers with |");
    }
    return renderer;
  });
}
