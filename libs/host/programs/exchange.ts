import type { RequestOptions } from "node:https";

const MAX_ANSWER_MIB = 32;

/** One request to an application's API. It follows no redirect, and rejects with the system's error. */
export async function exchange(
  url: URL,
  options: RequestOptions,
  body?: string,
): Promise<{ status: number; body: Buffer }> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  return new Promise((resolve, reject) => {
    const sent = request(url, { agent: false, ...options }, (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_ANSWER_MIB << 20) fail(`the answer is larger than ${MAX_ANSWER_MIB} MiB`);
        else chunks.push(chunk);
      });
      response.on("error", reject);
      response.on("end", () => resolve({ status: response.statusCode ?? 0, body: Buffer.concat(chunks) }));
    });
    const fail = (reason: string) => sent.destroy(new Error(reason));
    sent.on("error", reject);
    sent.on("timeout", () => fail(`no answer in ${(options.timeout ?? 0) / 1000} s`));
    sent.end(body);
  });
}
