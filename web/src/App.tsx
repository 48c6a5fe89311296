import type { ComponentChildren, FunctionComponent } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { Reference } from "./admin/Reference";
import { SignIn } from "./admin/SignIn";
import { Tokens } from "./admin/Tokens";
import { Data } from "./data/Data";
import { Import } from "./data/Import";
import { Explorer } from "./explorer/Explorer";
import { JobList } from "./jobs/JobList";
import { JobPage } from "./jobs/JobPage";
import { NewJob } from "./jobs/NewJob";
import { get, offline, token } from "./lib/api";
import { type Identity, identity } from "./lib/identity";
import { messageOf, useLoad } from "./lib/load";
import { link, useRoute } from "./lib/route";
import { useStore } from "./lib/store";
import { theme, toggleTheme } from "./lib/theme";
import { PhaseDiagram } from "./phase/PhaseDiagram";
import { Samplers } from "./samplers/Samplers";
import { Empty, Pending, Problem } from "./ui/states";

interface View {
  title: string;
  Page: FunctionComponent;
  /** The view whose tab stands for this one. */
  under?: string;
  /** Its item is a model, which a step to another such view keeps. */
  showsModel?: boolean;
  forAdmins?: boolean;
}

function Jobs() {
  const { item } = useRoute();
  return item === "new" ? <NewJob /> : item ? <JobPage id={item} /> : <JobList />;
}

const VIEWS = new Map<string, View>([
  ["explorer", { title: "Explorer", Page: Explorer, showsModel: true }],
  ["phase", { title: "Phase diagram", Page: PhaseDiagram, showsModel: true }],
  ["data", { title: "Data", Page: Data }],
  ["import", { title: "Import", Page: Import, under: "data" }],
  ["jobs", { title: "Jobs", Page: Jobs }],
  ["samplers", { title: "Samplers", Page: Samplers }],
  ["api", { title: "API", Page: Reference }],
  ["tokens", { title: "Tokens", Page: Tokens, forAdmins: true }],
]);

function TopBar() {
  const { view, item } = useRoute();
  const me = useStore(identity);
  const other = useStore(theme) === "dark" ? "light" : "dark";
  const current = VIEWS.get(view);
  const tabs = [...VIEWS].filter(
    ([, { under, forAdmins }]) => !under && (!forAdmins || me?.role === "admin"),
  );
  return (
    <header class="top-bar">
      <a class="brand" href={link("explorer")}>
        <img src="assets/icon.svg" alt="" /> latflow
      </a>
      <nav aria-label="Views">
        {tabs.map(([name, { title, showsModel }]) => (
          <a
            key={name}
            href={link(name, showsModel && current?.showsModel ? item : "")}
            aria-current={name === (current?.under ?? view) && "page"}
          >
            {title.split(" ").map((word, i) =>
              i ? (
                <span key={word} class="minor">
                  {" "}
                  {word}
                </span>
              ) : (
                word
              ),
            )}
          </a>
        ))}
      </nav>
      <div class="account">
        {me && <span title={me.role}>{me.name}</span>}
        <button
          type="button"
          class="quiet"
          aria-label={`Use the ${other} theme`}
          title={`Use the ${other} theme`}
          onClick={toggleTheme}
        >
          <i class="half-moon" />
        </button>
        <button type="button" class="quiet" onClick={() => token.set(null)}>
          Sign out
        </button>
      </div>
    </header>
  );
}

/** Keeps a fault in one view from taking the navigation with it. */
function Guard({ children }: { children: ComponentChildren }) {
  const [fault] = useErrorBoundary(console.error);
  return fault ? (
    <Empty title="This view could not be drawn">
      <Problem error={messageOf(fault)} />
    </Empty>
  ) : (
    children
  );
}

function Workspace() {
  const { view, item } = useRoute();
  const me = useLoad("whoami", async (signal) => {
    identity.set(await get<Identity>("whoami", signal));
    return true;
  });
  const current = VIEWS.get(view);
  useEffect(() => {
    document.title = [item, current?.title, "latflow"].filter(Boolean).join(" · ");
  }, [item, current]);
  return (
    <>
      <TopBar />
      {useStore(offline) && (
        <p class="offline" role="status">
          The server cannot be reached. This page goes on when it is back.
        </p>
      )}
      <main>
        <Guard key={`${view}/${item}`}>
          {!me.value ? (
            <Pending of={[me]} />
          ) : current ? (
            <current.Page />
          ) : (
            <Empty title="There is no such view" />
          )}
        </Guard>
      </main>
    </>
  );
}

export function App() {
  const given = useStore(token);
  return given ? <Workspace key={given} /> : <SignIn />;
}
