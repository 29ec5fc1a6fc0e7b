from crmpy.classifiers.fused.memory import Memory as Memory
