"""ALIAS"""

from ..support.user_code import dependencies

ABSENT = dependencies.ABSENT
Inputs = dependencies.Dependencies
Marks = dependencies.Hashes
Watch = dependencies.DependencyRecorder
marks_now = dependencies.current_hashes
watch_process = dependencies.record_process
report_process = dependencies.process_dependencies
variables_read = dependencies.process_variables
