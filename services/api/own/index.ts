import * as v from "valibot";
import type { Api, ApiRoute } from "../http/route.ts";
import { FLEET_OPERATIONS } from "./fleet.ts";
import { HISTORY_OPERATIONS } from "./history.ts";
import { HOST_OPERATIONS } from "./hosts.ts";
import { jobEvents } from "./job-events.ts";
import { loginOperations } from "./logins.ts";
import { openApiDocument } from "./openapi.ts";
import { type Operation, operation } from "./operation.ts";
import { ORDER_OPERATIONS } from "./orders.ts";
import { PROGRESS_OPERATIONS } from "./progress.ts";

/** Brine's own routes, under /v1. */
export function ownRoutes(api: Api): ApiRoute[] {
  const operations: Operation[] = [
    ...loginOperations(api),
    ...ORDER_OPERATIONS,
    ...HISTORY_OPERATIONS,
    jobEvents(api),
    ...PROGRESS_OPERATIONS,
    ...FLEET_OPERATIONS,
    ...HOST_OPERATIONS,
    operation(
      {
        name: "GET /v1/openapi.json",
        id: "getOpenApi",
        summary: "This document.",
        reply: v.record(v.string(), v.unknown()),
      },
      async () => document,
    ),
  ];
  const document = openApiDocument(operations, api.settings.root_prefix);
  return operations.map(({ route }) => route);
}
