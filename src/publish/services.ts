import type { Forge } from "../forge/forge.ts";
import type { Clone } from "../git/clone.ts";
import type { Identity } from "../git/credentials.ts";
import type { Templates } from "../messages/templates.ts";
import type { Http } from "../net/http.ts";
import type { Registry } from "../net/registry.ts";
import type { Sign } from "../signing/sign.ts";
import type { UpstreamClient } from "../upstreams/source.ts";

/** All that publishing may use. The App and `chartwright publish` each make their own. */
export interface PublishServices {
  /** Missing on a command line that has no token, or whose checkout is not GitHub's. */
  forge: Forge | undefined;
  /** A clone that may push the index. */
  pages: Clone;
  botUser: Identity;
  http: Http;
  registry: Registry;
  sign: Sign;
  upstreamClient: UpstreamClient;
  templates: Templates;
  helm: string;
}
