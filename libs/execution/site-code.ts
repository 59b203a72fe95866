/** What the master tells a minion of the site's code in its roots, so that a job that needs none asks nothing. */
export interface SiteSummary {
  /** The names under which the files in `_modules` may offer functions. */
  readonly modules: string[];
  /** Differs after any edit that could change what `_grains` gives. Absent when there are none. */
  readonly grains?: string | undefined;
  /** Whether `_states` holds anything. An older master doesn't say. */
  readonly hasStates?: boolean | undefined;
}

/** A file that starts with `#!py`. */
export interface PythonSls {
  /** From its root. */
  readonly path: string;
  readonly text: string;
  readonly localPath?: string | undefined;
}
