import send from "@fastify/send";
import type { FastifyReply } from "fastify";
import { HttpError } from "./errors.ts";
import type { Exchange } from "./route.ts";

/** Sends a file from under `root`, which the path can't leave. Hidden files are not served. */
export async function sendFile(
  { request, reply }: Exchange,
  root: string,
  path: string,
): Promise<FastifyReply> {
  const found = await send(request.raw, encodeURI(`/${path}`), { root, index: false });
  if (found.type !== "file") throw new HttpError(404, "There is no such file.");
  return reply.code(found.statusCode).headers(found.headers).send(found.stream);
}
