# For a dashboard: Add card, then Manual. Replace ana by the name of your person entity.
type: vertical-stack
cards:
  - type: tile
    entity: sensor.cars_ana_top_1
    hide_state: true
    tap_action:
      action: perform-action
      perform_action: script.cars_run
      data: { suggestion: sensor.cars_ana_top_1 }
  - type: tile
    entity: sensor.cars_ana_top_2
    hide_state: true
    tap_action:
      action: perform-action
      perform_action: script.cars_run
      data: { suggestion: sensor.cars_ana_top_2 }
  - type: tile
    entity: sensor.cars_ana_top_3
    hide_state: true
    tap_action:
      action: perform-action
      perform_action: script.cars_run
      data: { suggestion: sensor.cars_ana_top_3 }
