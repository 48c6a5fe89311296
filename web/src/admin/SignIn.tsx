import { signInProblem, token } from "../lib/api";
import { useStore } from "../lib/store";
import { Problem } from "../ui/states";

export function SignIn() {
  const signIn = (event: SubmitEvent) => {
    event.preventDefault();
    const typed = String(new FormData(event.currentTarget as HTMLFormElement).get("token"));
    const given = /^(?:.*#token=)?([\w-]+)$/.exec(typed.trim())?.[1];
    signInProblem.set(given ? "" : "A token has only letters, digits, - and _.");
    if (given) token.set(given);
  };
  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={signIn}>
        <h1>
          <img src="assets/icon.svg" alt="" /> latflow
        </h1>
        <label class="field">
          Token
          <input name="token" type="password" autocomplete="off" required />
        </label>
        <Problem error={useStore(signInProblem)} />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="note">
          Ask your admin for a token. The admin’s own is in the <code>.token</code> file beside the
          database.
        </p>
      </form>
    </main>
  );
}
