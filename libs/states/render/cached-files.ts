import type { FileSource } from "../../execution/index.ts";

/** Asks `source` each question once, since each may be a round trip. A failure is not remembered. */
export function cachedFiles(source: FileSource): FileSource {
  return {
    environments: remember(() => source.environments()),
    list: remember((env, prefix) => source.list(env, prefix)),
    locate: remember((env, path) => source.locate(env, path)),
  };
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
