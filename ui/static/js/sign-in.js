// Exchanges the provider's code, or the secret in a demo link's fragment, for a session.
import { keepProof, request } from "./api.js";
import { byId } from "./dom.js";
import { attempt } from "./notices.js";

const { next, demo } = byId("content").dataset;
const button = byId("provider");
const query = new URLSearchParams(location.search);

function enter(path, body) {
  history.replaceState(null, "", "/sign-in");
  return attempt(async () => {
    const session = await request("POST", path, body);
    keepProof(session.proof);
    location.replace(session.next ?? next);
  });
}

function enterByLink() {
  const secret = location.hash.slice(1);
  // A fragment that names an element comes from the skip link.
  if (secret && !byId(secret)) enter("/ui/demo/sign-in", { secret });
}

async function enterByCode() {
  button.disabled = true;
  const body = { state: query.get("state") ?? "", code: query.get("code") ?? "" };
  button.disabled = await enter("/ui/oidc/finish", body);
}

button?.addEventListener("click", () =>
  attempt(async () => {
    // The provider returns to one address, and the sign-in's cookie must be there.
    const here = new URL(`/sign-in?next=${next}`, button.dataset.hub);
    if (here.origin !== location.origin) return location.assign(here);
    location.assign((await request("POST", "/ui/oidc/start", { next })).url);
  }),
);

if (button && location.pathname === "/sign-in/callback") {
  enterByCode();
} else if (!location.hash) {
  // A link from another site arrives without the cookie, even if the browser is signed in.
  request("GET", "/ui/session").then(() => location.replace(next), () => {});
}
if (demo !== undefined) {
  addEventListener("hashchange", enterByLink);
  enterByLink();
}
