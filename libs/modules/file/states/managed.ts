import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  either,
  flag,
  INVALID,
  optional,
  parameter,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { unchanged } from "../../../execution/state-outcome.ts";
import {
  encodeText,
  encodingParams,
  isSameFile,
  minionBackup,
  ownerParams,
  requireAbsolute,
  resolveOwner,
  statOf,
} from "../../../host/files/index.ts";
import type { Content } from "../../../host/sources/index.ts";
import { candidates, resolveSource, type Source, verificationParams } from "../../../host/sources/index.ts";
import { fileMode, formatMode } from "../../../host/system/index.ts";
import type { Dict } from "../../../python/index.ts";
import { accumulatorVariable } from "./accumulated.ts";
import { checkContent, checkParams } from "./check-command.ts";
import { contentsParams, countContents, inlineContents } from "./contents.ts";
import { convergeFile, type WantedFile } from "./converge.ts";
import { renderSource, templateParams, templateVariables } from "./templates.ts";

export const modeOrKeep = either(
  fileMode,
  parameter("keep", (value) =>
    typeof value === "string" && /^keep$/i.test(value) ? ("keep" as const) : INVALID,
  ),
);

const params = {
  name: text,
  source: optional(candidates),
  ...verificationParams,
  ...ownerParams,
  mode: optional(modeOrKeep),
  makedirs: withDefault(flag, false),
  dir_mode: optional(fileMode),
  replace: withDefault(flag, true),
  create: withDefault(flag, true),
  backup: minionBackup,
  show_changes: withDefault(flag, true),
  follow_symlinks: withDefault(flag, true),
  ...templateParams,
  ...contentsParams,
  ...encodingParams,
  ...checkParams,
};

type Arguments = ArgumentsOf<typeof params>;

export const managed = defineState({
  doc: "Keeps a file's content, owner and mode. The content comes from a source, a template, text or pillar.",
  aliases: { owner: "user" },
  lacks: { attrs: null, selinux: null },
  templateVariables: true,
  params,
  async apply(args, context, { kwargs: extras }) {
    const path = requireAbsolute(args.name);
    const sources = args.source?.filter(({ source }) => source !== "") ?? [];
    refuseConflicts(args, sources.length > 0);
    const inline = countContents(args) > 0 ? await inlineContents(args, context) : undefined;
    const existing = statOf(path);
    if (!args.create && !existing?.isFile()) {
      return unchanged(`File ${path} is not present and is not set for creation`);
    }
    const owner = await resolveOwner(args, context);
    if (existing?.isDirectory()) throw new ExecutionError(`Specified target ${path} is a directory`);
    const wanted: WantedFile = {
      path,
      permissions: { ...owner, mode: args.mode === "keep" ? undefined : args.mode },
      fromSource: sources.length > 0,
      makedirs: args.makedirs,
      dirMode: args.dir_mode,
      backup: args.backup,
      showChanges: args.show_changes,
      followSymlinks: args.follow_symlinks,
    };
    if (existing && (!args.replace || (inline === undefined && sources.length === 0))) {
      return keepContent(wanted, existing.mode, context);
    }

    const source =
      sources.length > 0 ? await resolveSource({ ...args, source: sources }, context) : undefined;
    try {
      if (
        args.template &&
        source &&
        source.location.kind !== "web" &&
        isSameFile(existing, statOf(await source.fetch()))
      ) {
        throw new ExecutionError("Unable to manage file: Source file cannot be the same as destination");
      }
      const content = await wantedContent(args, inline, source, extras, context);
      const permissions = args.mode === "keep" ? { ...owner, mode: source?.mode } : wanted.permissions;
      const check = (proposed: Content) => checkContent(proposed, permissions, args, context);
      return await convergeFile({ ...wanted, content, permissions, check }, context);
    } finally {
      source?.release?.();
    }
  },
});

function refuseConflicts(args: Arguments, hasSource: boolean): void {
  const count = countContents(args);
  const inline = "'contents', 'contents_pillar', or 'contents_grains'";
  if (count > 0 && (hasSource || args.mode === "keep")) {
    const rival = hasSource ? "'source'" : "Mode preservation";
    throw new ExecutionError(`${rival} cannot be used in combination with ${inline}`);
  }
  if (count > 1) throw new ExecutionError(`Only one of ${inline.replace(" or ", " and ")} is permitted`);
}

async function wantedContent(
  args: Arguments,
  inline: string | Uint8Array | undefined,
  source: Source | undefined,
  extras: Dict,
  context: StateContext,
): Promise<Content | undefined> {
  if (inline instanceof Uint8Array) {
    if (args.template) throw new ExecutionError("The contents are binary data, so they can't be a template");
    return Buffer.from(inline);
  }
  if (!args.template) return inline === undefined ? source : encodeText(inline, args);
  const variables = templateVariables(
    args,
    {
      name: args.name,
      accumulator: accumulatorVariable(args.name, context),
      source: source?.location.shown ?? null,
      user: args.user ?? null,
      group: args.group ?? null,
      mode: typeof args.mode === "number" ? formatMode(args.mode) : null,
    },
    extras,
  );
  if (source) return encodeText(await renderSource(source, variables, context), args);
  if (inline === undefined) return undefined;
  return encodeText(await renderInline(inline, variables, args, context), args);
}

async function renderInline(inline: string, variables: Dict, args: Arguments, context: StateContext) {
  try {
    return await context.renderTemplate(inline, `contents of ${args.name}`, variables);
  } catch (error) {
    if (!args.contents_pillar) throw error;
    // A template's error quotes the template, which here is a pillar value.
    throw new ExecutionError(
      `Pillar ${args.contents_pillar.join(", ")} failed to render as a template. To see why, try its text as 'contents'.`,
    );
  }
}

async function keepContent(wanted: WantedFile, oldMode: number, context: StateContext): Promise<StateResult> {
  const { path } = wanted;
  const outcome = await convergeFile(wanted, context);
  const newMode = outcome.changes?.get("mode");
  if (context.test) {
    const comment = newMode
      ? `File ${path} will be updated with permissions ${newMode} from its current state of ${formatMode(oldMode)}`
      : `File ${path} not updated`;
    return { ...outcome, comment };
  }
  return outcome.changes
    ? outcome
    : unchanged(`File ${path} exists with proper permissions. No changes made.`);
}
