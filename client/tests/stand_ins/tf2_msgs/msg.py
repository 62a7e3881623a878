"""PyPI has no `tf2_msgs`. This `TFMessage` carries its real `TransformStamped`s, serialised, in a DiagnosticArray."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message, serialize_message


class _Meta(type(DiagnosticArray)):
    def __getattr__(cls, name):
        return getattr(DiagnosticArray, name)

    def __instancecheck__(cls, instance):
        return isinstance(instance, DiagnosticArray)


class TFMessage(metaclass=_Meta):
    def __new__(cls, transforms):
        return DiagnosticArray(status=[DiagnosticStatus(message=serialize_message(each).hex()) for each in transforms])


def transforms_of(message):
    return [deserialize_message(bytes.fromhex(status.message), TransformStamped) for status in message.status]
