"""Figures printed beside their targets."""


class Report:
    def __init__(self):
        self.missed = False

    def add(self, name, value, at_least=None, at_most=None):
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        self.missed |= not met
        limits = [f">= {at_least:g}"] if at_least is not None else []
        limits += [f"<= {at_most:g}"] if at_most is not None else []
        verdict = f"{' and '.join(limits):18} {'ok' if met else 'MISSED'}" if limits else ""
        shown = f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.5g}"
        print(f"{name:72} {shown:>12}  {verdict}".rstrip(), flush=True)
