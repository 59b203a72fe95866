import { action, type ExecutionModule, flag, withDefault } from "../../execution/index.ts";
import { queryUrl, repeatUntil, requestParams, waitParams, webAddress } from "./request.ts";

const params = { ...requestParams, status: withDefault(flag, false), text: withDefault(flag, false) };

export const functions: ExecutionModule = {
  query: action(
    "Makes an HTTP request, and gives its body, with decode also parsed as dict. A failure is given as error.",
    { url: webAddress, ...params },
    queryUrl,
  ),
  wait_for_successful_query: action(
    "Repeats http.query until it gives no error, for at most wait_for seconds.",
    { url: webAddress, ...waitParams, ...params },
    (named, context) =>
      repeatUntil(
        () => queryUrl(named, context),
        (answer) => !answer.has("error"),
        named,
        context,
      ),
  ),
};
