import type { StateModule } from "../../execution/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { certParams, planCertificate } from "./certificates.ts";

const cert = definePlannedState({
  doc: "Makes sure that certbot holds a current certificate for the given domains, and sets who may read its key.",
  params: certParams,
  lacks: { tls_sni_01_port: null, tls_sni_01_address: null },
  plan: planCertificate,
});

export const states: StateModule = { cert };
