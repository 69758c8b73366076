from twin.cli._shared import ModelOut, check_targets, showing_progress

FIELDS = 2000


def command(out: ModelOut) -> None:
    """Make the fleet model of the simulator's aircraft: 6 kg, 2.8 m of span, 10.5 to 23 m/s."""
    check_targets([out], [])
    from twin.cli._demo_uav import built_in

    with showing_progress(log=True) as tell:
        model = built_in(FIELDS, "pod", tell)
        model.save(out)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
