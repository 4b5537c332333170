// Exchanges the secret in the link's fragment for a session.
import { keepProof, request } from "./api.js";
import { attempt } from "./notices.js";

function signIn() {
  const secret = location.hash.slice(1);
  // A fragment that names an element comes from the skip link.
  if (!secret || document.getElementById(secret)) return;
  history.replaceState(null, "", location.pathname);
  attempt(async () => {
    keepProof((await request("POST", "/ui/demo/sign-in", { secret })).proof);
    location.replace("/");
  });
}

addEventListener("hashchange", signIn);
signIn();
