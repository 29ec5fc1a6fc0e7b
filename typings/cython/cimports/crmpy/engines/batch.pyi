from crmpy.engines.batch import Features as Features
