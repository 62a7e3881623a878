from .agent.agent import Agent as Agent
from .agent.run_reader import Run as Run
from .agent.run_writer import RunWriter as RunWriter
from .agent.station import Station as Station
from .agent.station_info import StationInfo as StationInfo
from .errors import ArmsightError as ArmsightError
from .errors import ChoiceError as ChoiceError
from .errors import OutputExistsError as OutputExistsError
from .service.client import Client as Client
from .values import Ending as Ending
from .values import Fault as Fault
from .values import Interpretation as Interpretation
from .values import LinkEstimate as LinkEstimate
from .values import Movement as Movement
from .values import Posture as Posture
from .workflows.arguments import CameraOptions as CameraOptions
from .workflows.arguments import FootageOptions as FootageOptions
from .workflows.arguments import RecordingOptions as RecordingOptions
from .workflows.batch.summary import Batch as Batch
from .workflows.batch.summary import Outcome as Outcome
from .workflows.batch.watch_many import watch_many as watch_many
from .workflows.watch import read_frames as read_frames
from .workflows.watch import watch as watch

__version__: str
