import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { Router } from "wouter-preact";
import { cache } from "./api/cache.ts";
import { App } from "./app.tsx";
import { BASE } from "./ui/url.ts";

render(
  <QueryClientProvider client={cache}>
    <Router base={BASE}>
      <App />
    </Router>
  </QueryClientProvider>,
  document.body,
);
