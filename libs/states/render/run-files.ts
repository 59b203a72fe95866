import type { FileSource, PathAnswer, ServedFile } from "../../execution/index.ts";
import { MAX_PATHS_AT_ONCE } from "../../protocol/index.ts";

/** After a change, it asks ahead for this many files for each used since, so frequent changes waste little. */
const AHEAD_PER_USE = 4;

/** What a run knows of the paths of one environment that it expects to need. */
interface Outlook {
  readonly paths: string[];
  readonly positions: Map<string, number>;
  readonly used: Set<string>;
  /** The request that each path was part of. */
  readonly asked: Map<string, Promise<Map<string, PathAnswer>>>;
}

/**
 * `salt://` as one state run sees it. Each question may be a round trip, so it is asked once, and its answer holds for
 * the run; a failure is not remembered. With one expected path, it asks for those expected next.
 */
export class RunFiles implements FileSource {
  readonly environments = remember(() => this.#source.environments());
  readonly list = remember((env: string, prefix: string) => this.#source.list(env, prefix));
  readonly locate = remember((env: string, path: string) => this.#locate(env, path));
  readonly #source: FileSource;
  readonly #outlooks = new Map<string, Outlook>();
  #reach = MAX_PATHS_AT_ONCE;

  constructor(source: FileSource) {
    this.#source = source;
  }

  expect(env: string, paths: readonly string[]): void {
    const { paths: expected, positions } = this.#outlookOf(env);
    for (const path of paths) if (!positions.has(path)) positions.set(path, expected.push(path) - 1);
  }

  /** Asks for what is expected before it is needed, so that the answer comes while the first state's code loads. */
  lookAhead(): void {
    for (const [env, outlook] of this.#outlooks) this.#askAhead(env, 0, outlook);
  }

  /** A state has changed something, perhaps the roots themselves, so what was asked ahead no longer counts. */
  noteChange(): void {
    for (const { asked } of this.#outlooks.values()) asked.clear();
    this.#reach = 0;
  }

  #outlookOf(env: string): Outlook {
    const outlook = this.#outlooks.get(env) ?? {
      paths: [],
      positions: new Map(),
      used: new Set(),
      asked: new Map(),
    };
    this.#outlooks.set(env, outlook);
    return outlook;
  }

  async #locate(env: string, path: string): Promise<ServedFile | undefined> {
    const outlook = this.#outlookOf(env);
    const position = outlook.positions.get(path);
    if (position !== undefined && !outlook.asked.has(path)) this.#askAhead(env, position, outlook);
    outlook.used.add(path);
    this.#reach = Math.min(this.#reach + AHEAD_PER_USE, MAX_PATHS_AT_ONCE);
    const answer = (await outlook.asked.get(path))?.get(path);
    return answer ? answer.file : this.#source.locate(env, path);
  }

  #askAhead(env: string, from: number, { paths, used, asked }: Outlook): void {
    if (!this.#source.locateMany) return;
    const wanted = paths
      .slice(from, from + this.#reach)
      .filter((each) => !used.has(each) && !asked.has(each));
    if (wanted.length < 2) return;
    // An older master or daemon doesn't know the request. Any other fault shows when a path is asked for alone.
    const request = this.#source.locateMany(env, wanted).then(
      (answers) => new Map(answers.map((answer) => [answer.path, answer])),
      () => new Map(),
    );
    for (const each of wanted) asked.set(each, request);
  }
}

function remember<Key extends string[], Answer>(ask: (...key: Key) => Promise<Answer>) {
  const answers = new Map<string, Promise<Answer>>();
  return (...key: Key): Promise<Answer> => {
    const joined = key.join("\0");
    let answer = answers.get(joined);
    if (!answer) {
      answer = ask(...key);
      answers.set(joined, answer);
      answer.catch(() => answers.delete(joined));
    }
    return answer;
  };
}
