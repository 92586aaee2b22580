"""The models, by the names that the command and a run's settings use."""

from keras_dmn.models.dmn import DMN
from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.tree_dmn import TreeDMN

MODELS: dict[str, type[MemoryNetwork]] = {
    "linked-dmn": LinkedDMN,
    "dmn": DMN,
    "dmn-plus": DMNPlus,
    "tree-dmn": TreeDMN,
}
