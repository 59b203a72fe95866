import {
  type ArgumentsOf,
  ExecutionError,
  either,
  flag,
  listOf,
  optional,
} from "../../../execution/index.ts";
import { joinLines, readLines, singleLine } from "../../../host/files/index.ts";
import { type Dict, dict } from "../../../python/index.ts";
import { filesIn, type RepositoryPlan } from "./repository.ts";

const toggle = optional(flag);
const setting = optional(singleLine);
const settingList = optional(listOf(singleLine));

/** The repository options of dnf, yum and zypper that are written as given. */
export const rpmParams = {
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
  failovermethod: setting,
  enablegroups: toggle,
  keepcache: toggle,
  retries: setting,
  autorefresh: toggle,
  keeppackages: toggle,
  pkg_gpgcheck: toggle,
  path: setting,
};
type Request = ArgumentsOf<typeof rpmParams> & {
  name: string;
  enabled: boolean;
  humanname?: string;
  gpgcheck?: boolean;
  comments?: string[];
};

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

function optionOf(line = ""): [string, string] {
  const [key = "", value = ""] = line.split(/=(.*)/s);
  return [key.trim(), value.trim().replace(/\s+/g, " ")];
}

/** Each repository's options as written, and its file, by id. A password is left out. */
export async function describeRpmRepositories(folder: string): Promise<Map<string, Map<string, string>>> {
  const found = new Map<string, Map<string, string>>();
  for (const file of await filesIn(folder, ".repo")) {
    const lines = await readLines(file);
    for (const id of lines.flatMap((line) => /^\[(.+?)\]/.exec(line)?.[1] ?? [])) {
      const options = (sectionIn(lines, id)?.body ?? [])
        .map(optionOf)
        .filter(([key]) => /^\w+(?<!password)$/.test(key));
      found.set(id, new Map([...options, ["file", file]]));
    }
  }
  return found;
}

async function findSection(id: string, folder: string) {
  for (const path of await filesIn(folder, ".repo")) {
    const section = sectionIn(await readLines(path), id);
    if (section) return { path, ...section };
  }
  return undefined;
}

function wantedOptions(request: Request): Map<string, string | undefined> {
  const given = {
    name: request.humanname ?? request.name,
    ...Object.fromEntries(Object.entries(request).filter(([key]) => key in rpmParams)),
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

export async function planRpmRepository(request: Request, folder: string): Promise<RepositoryPlan> {
  if (!/^\w[\w.:-]*$/.test(request.name)) {
    throw new ExecutionError("An rpm repository's name is its id: letters, digits and . : _ - only.");
  }
  const found = await findSection(request.name, folder);
  if (!found && !LOCATIONS.some((key) => request[key])) {
    throw new ExecutionError("A new rpm repository needs one of baseurl, mirrorlist and metalink.");
  }
  const path = found?.path ?? `${folder}/${request.name}.repo`;
  const { before, body, after } = found ?? { before: await readLines(path), body: [] as string[], after: [] };
  const changes: Dict = new Map();
  for (const [key, value] of wantedOptions(request)) {
    const at = body.findIndex((line) => optionOf(line)[0] === key);
    const written = at < 0 ? undefined : optionOf(body[at])[1];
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

export async function planRpmRemoval(name: string, folder: string): Promise<RepositoryPlan> {
  const files: RepositoryPlan["files"] = new Map();
  for (const path of await filesIn(folder, ".repo")) {
    let kept = await readLines(path);
    for (let found = sectionIn(kept, name); found; found = sectionIn(kept, name)) {
      kept = [...found.before, ...found.after];
      files.set(path, kept.some((line) => line.startsWith("[")) ? joinLines(kept) : undefined);
    }
  }
  return { changes: files.size > 0 ? dict({ repo: name }) : dict(), files };
}
