import { render } from "preact";
import { App } from "./App";
import "./style/base.css";
import "./style/components.css";
import "./style/figures.css";
import "./style/views.css";

render(<App />, document.body);
