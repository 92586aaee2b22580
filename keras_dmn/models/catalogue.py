"""The models, by the names that the command and a run's settings use."""

from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.memory_network import MemoryNetwork

MODELS: dict[str, type[MemoryNetwork]] = {"linked-dmn": LinkedDMN, "dmn-plus": DMNPlus}
DEFAULT_MODEL = "linked-dmn"
