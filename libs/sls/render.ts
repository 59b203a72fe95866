import { type Dict, isTruthy, JsonError, parseJson, type Value } from "../python/index.ts";
import { BoundedCache } from "../roots/index.ts";
import { renderTemplate, type TemplateHost } from "../template/index.ts";
import { loadSimpleYaml, loadYaml, YamlError } from "../yaml/index.ts";
import { asSlsError, SlsError, type WhyAbsent } from "./errors.ts";
import { decryptValue, type GpgCache } from "./gpg.ts";
import { slsVariables } from "./names.ts";
import { pipelineOf, type Renderer } from "./pipeline.ts";
import type { RenderSettings } from "./settings.ts";

export interface SlsSource {
  /** From its root. */
  readonly path: string;
  readonly text: string;
  /** The dotted name; `""` for a top file. */
  readonly sls: string;
  readonly saltenv: string;
  readonly localPath?: string;
}

/** `variables` holds `grains`, `pillar`, `opts` and the like; `sls`, `tpldir` and their kin are added. */
interface SlsHost extends Omit<TemplateHost, "options"> {
  readonly settings: RenderSettings;
  /** With a cache, results are shared between calls: copy before changing. */
  readonly cache?: SlsCache;
  /** A YAML alias is then the very container of its anchor, so that merging into one changes both. */
  readonly shareAliases?: boolean;
  renderPython(source: SlsSource, variables: Dict): Promise<Value>;
  readonly whyAbsent: WhyAbsent;
}

const MAX_CACHED_CHARACTERS = 8 * 1024 * 1024;
const ENTRY_OVERHEAD_CHARACTERS = 200;

/** Spares parsing and decrypting the same text for every minion. */
export class SlsCache {
  /** A text that has come only once has `null`: most such are one minion's, and keeping their data slows the collector. */
  readonly yaml = new BoundedCache<string, Value>(MAX_CACHED_CHARACTERS);
  readonly gpg: GpgCache;

  /** `onGpgRun` is called before each start of the gpg program. */
  constructor(onGpgRun?: () => void) {
    this.gpg = { blocks: new BoundedCache(MAX_CACHED_CHARACTERS), onRun: onGpgRun };
  }
}

/**
 * Runs the file through its renderers, and gives a promise only once one of them has to wait.
 * An empty file gives an empty dict. A fault is an `SlsError`.
 */
export function renderSls(source: SlsSource, host: SlsHost): Value | Promise<Value> {
  const fail = (error: unknown): never => {
    throw asSlsError(source.path, error, host.whyAbsent);
  };
  const through = (renderers: readonly Renderer[], given: Value): Value | Promise<Value> => {
    const [renderer, ...rest] = renderers;
    if (!renderer) return given;
    try {
      const data = convert(renderer, given, source, host);
      return data instanceof Promise
        ? data.then((settled) => through(rest, settled), fail)
        : through(rest, data);
    } catch (error) {
      return fail(error);
    }
  };
  return through(pipelineOf(source.path, source.text, host.settings), source.text);
}

function templateHost(source: SlsSource, host: SlsHost): TemplateHost {
  return {
    variables: slsVariables(source, new Map(host.variables)),
    load: (path) => host.load(path),
    roots: host.roots,
    hasFunction: (name) => host.hasFunction(name),
    isDefined: host.isDefined,
    noteDifference: host.noteDifference,
    callFunction: (name, args, kwargs) => host.callFunction(name, args, kwargs),
    options: host.settings.template,
    guard: host.guard,
  };
}

function textFor(renderer: Renderer, data: Value, source: SlsSource): string {
  if (typeof data === "string") return data;
  throw new SlsError(source.path, 1, `the renderer '${renderer}' needs text, so put it before yaml or json`);
}

function convert(renderer: Renderer, data: Value, source: SlsSource, host: SlsHost): Value | Promise<Value> {
  if (renderer === "gpg") return decryptValue(data, host.settings.gpg, host.cache?.gpg);
  const text = textFor(renderer, data, source);
  if (renderer === "jinja") return renderTemplate(text, source.path, templateHost(source, host));
  if (renderer === "py") return fromPython({ ...source, text }, host);
  return renderer === "yaml" ? fromYaml(text, source, host) : fromJson(text, source);
}

async function fromPython(source: SlsSource, host: SlsHost): Promise<Value> {
  // Python asks for the facts when it needs them.
  const given = [...host.variables].filter(([name]) => !["grains", "pillar", "opts"].includes(name));
  return (await host.renderPython(source, slsVariables(source, new Map(given)))) ?? new Map();
}

function fromYaml(text: string, source: SlsSource, { cache, shareAliases }: SlsHost): Value {
  const known = cache?.yaml.get(text);
  if (known) return known;
  try {
    const loaded = loadSimpleYaml(text) ?? loadYaml(text, { shareAliases });
    const data = isTruthy(loaded) ? loaded : (new Map() as Dict);
    cache?.yaml.set(text, known === null ? data : null, text.length + ENTRY_OVERHEAD_CHARACTERS);
    return data;
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new SlsError(source.path, error.line, error.reason + renderedNote(text, source));
  }
}

function fromJson(text: string, source: SlsSource): Value {
  const body = text.replace(/^#!.*/, "");
  try {
    return body.trim() === "" ? new Map() : parseJson(body);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new SlsError(source.path, error.line, error.reason + renderedNote(text, source));
  }
}

function renderedNote(text: string, source: SlsSource): string {
  const isShifted = text !== source.text && /\{[{%#]/.test(source.text);
  return isShifted ? " (the line is counted in the text that Jinja produced)" : "";
}
