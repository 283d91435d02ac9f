// Talking to the console's server.

/** The key comes in the address, and is kept for this tab alone. */
function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) sessionStorage.setItem("key", key);
  history.replaceState(null, "", location.pathname);
}
takeKey();
addEventListener("hashchange", takeKey);

/** Throws a problem: `{cause, remedy, detail}`, of which only the first is always there. */
export async function request(action, body = {}, read = (reply) => reply.json()) {
  let problem;
  try {
    const reply = await fetch(`api/${action}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}` },
      body: JSON.stringify(body),
    });
    if (reply.ok) return await read(reply);
    problem = await reply.json();
  } catch {
    problem = { cause: "The console has ended. A running session goes on without it." };
  }
  throw problem;
}
