import { localHandler, type Request } from "./local-handler.ts";

// The process inside a throwaway root or a test host: it answers its parent's requests, and ends with the channel.
const [dir = "", grains = "{}"] = process.argv.slice(2);
const ready = localHandler({ dir, grains: JSON.parse(grains) });

process.on("message", async (request: Request) => {
  try {
    process.send?.({ value: await (await ready)(request) });
  } catch (error) {
    process.send?.({ error: error instanceof Error ? error.message : String(error) });
  }
});
