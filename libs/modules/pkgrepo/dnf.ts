import { type ArgumentsOf, ExecutionError, either, flag, listOf, optional } from "../../execution/index.ts";
import { joinLines, readLines, singleLine } from "../../host/files/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { filesIn, type RepositoryPlan } from "./repository.ts";

const toggle = optional(flag);
const setting = optional(singleLine);
const settingList = optional(listOf(singleLine));

/** The repository options of dnf.conf(5) that are written as given. */
export const dnfParams = {
  baseurl: settingList,
  mirrorlist: setting,
  metalink: setting,
  gpgkey: settingList,
  repo_gpgcheck: toggle,
  priority: setting,
  cost: setting,
  exclude: settingList,
  excludepkgs: settingList,
  includepkgs: settingList,
  metadata_expire: setting,
  module_hotfixes: toggle,
  skip_if_unavailable: toggle,
  enabled_metadata: toggle,
  countme: toggle,
  type: setting,
  proxy: setting,
  username: setting,
  password: setting,
  sslverify: optional(either(flag, singleLine)),
  sslcacert: setting,
  sslclientcert: setting,
  sslclientkey: setting,
};
type Request = ArgumentsOf<typeof dnfParams> & {
  name: string;
  enabled: boolean;
  humanname?: string;
  gpgcheck?: boolean;
  comments?: string[];
};

const FOLDER = "/etc/yum.repos.d";
const LOCATIONS = ["baseurl", "mirrorlist", "metalink"] as const;
const BOOLEANS: Readonly<Record<string, string>> = {
  true: "1",
  yes: "1",
  on: "1",
  false: "0",
  no: "0",
  off: "0",
};

/** A file's lines, cut around one repository's section. Continuation lines stay with their option. */
function sectionIn(lines: string[], id: string) {
  const start = lines.findIndex((line) => line.replace(/\s*([#;].*)?$/s, "").trim() === `[${id}]`);
  if (start < 0) return undefined;
  let end = lines.findIndex((line, at) => at > start && line.startsWith("["));
  if (end < 0) end = lines.length;
  while (end > start + 1 && /^\s*([#;]|$)/.test(lines[end - 1] ?? "")) end--;
  const body =
    end > start + 1
      ? lines
          .slice(start + 1, end)
          .join("\n")
          .split(/\n(?![ \t]+\S)/)
      : [];
  return { before: lines.slice(0, start), heading: lines[start], body, after: lines.slice(end) };
}

async function findSection(id: string) {
  for (const path of await filesIn(FOLDER, ".repo")) {
    const section = sectionIn(await readLines(path), id);
    if (section) return { path, ...section };
  }
  return undefined;
}

function wantedOptions(request: Request): Map<string, string | undefined> {
  const given = {
    name: request.humanname ?? request.name,
    ...Object.fromEntries(Object.entries(request).filter(([key]) => key in dnfParams)),
    enabled: request.enabled,
    gpgcheck: request.gpgcheck,
  };
  const options = new Map<string, string | undefined>();
  // Naming one way to find the repository drops the others.
  if (LOCATIONS.some((key) => request[key])) for (const key of LOCATIONS) options.set(key, undefined);
  for (const [key, value] of Object.entries(given)) {
    if (value !== undefined)
      options.set(key, typeof value === "boolean" ? String(Number(value)) : [value].flat().join(" "));
  }
  return options;
}

export async function planDnfRepository(request: Request): Promise<RepositoryPlan> {
  if (!/^\w[\w.:-]*$/.test(request.name)) {
    throw new ExecutionError("A dnf repository's name is its id: letters, digits and . : _ - only.");
  }
  const found = await findSection(request.name);
  if (!found && !LOCATIONS.some((key) => request[key])) {
    throw new ExecutionError("A new dnf repository needs one of baseurl, mirrorlist and metalink.");
  }
  const path = found?.path ?? `${FOLDER}/${request.name}.repo`;
  const { before, body, after } = found ?? { before: await readLines(path), body: [] as string[], after: [] };
  const changes: Dict = new Map();
  for (const [key, value] of wantedOptions(request)) {
    const at = body.findIndex((line) => line.split("=")[0]?.trim() === key);
    const written = body[at]
      ?.replace(/^[^=]*=/, "")
      .trim()
      .replace(/\s+/g, " ");
    const old = written ?? (found && key === "enabled" ? "1" : undefined);
    if (old === value || (old && value && BOOLEANS[old.toLowerCase()] === value)) continue;
    body.splice(at < 0 ? body.length : at, 1, ...(value === undefined ? [] : [`${key}=${value}`]));
    changes.set(
      key,
      key === "password" ? "XXX-REDACTED-XXX" : dict({ old: old ?? null, new: value ?? null }),
    );
  }
  const comments =
    request.comments?.map((comment) => (comment.startsWith("#") ? comment : `# ${comment}`)) ?? [];
  const newComments = comments.filter((comment) => ![...before, ...body].includes(comment));
  if (newComments.length > 0) changes.set("comments", dict({ new: newComments }));
  const content = joinLines([
    ...before,
    ...newComments,
    found?.heading ?? `[${request.name}]`,
    ...body,
    ...after,
  ]);
  return { changes: found ? changes : dict({ repo: request.name }), files: new Map([[path, content]]) };
}

export async function planDnfRemoval(name: string): Promise<RepositoryPlan> {
  const files: RepositoryPlan["files"] = new Map();
  for (const path of await filesIn(FOLDER, ".repo")) {
    let kept = await readLines(path);
    for (let found = sectionIn(kept, name); found; found = sectionIn(kept, name)) {
      kept = [...found.before, ...found.after];
      files.set(path, kept.some((line) => line.startsWith("[")) ? joinLines(kept) : undefined);
    }
  }
  return { changes: files.size > 0 ? dict({ repo: name }) : dict(), files };
}
